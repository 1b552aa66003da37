# `cpack --config build/CPackConfig.cmake` makes a Debian package of all that `cmake --install` installs.
install(FILES etc/sluice.service DESTINATION lib/systemd/system)
install(FILES CHANGELOG.md DESTINATION share/doc/sluice)
install(DIRECTORY docs/ examples DESTINATION share/doc/sluice USE_SOURCE_PERMISSIONS
  REGEX "/(build|var|datatrans)$" EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME sluice)
set(CPACK_PACKAGE_CONTACT "The Sluice project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Moves files, messages and database rows between a site and head office")
set(CPACK_PACKAGE_DESCRIPTION "The host, its plugins, the default flows, and the SDK for writing more plugins.")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# libarchive and RNP are loaded at their first use, so they are not found as the linked libraries are.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "adduser, libarchive13, librnp0, tzdata")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake (>= 3.25), g++, libpoco-dev, libxml2-dev, make, python3 (>= 3.11)")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/debian/postinst ${CMAKE_CURRENT_LIST_DIR}/debian/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
