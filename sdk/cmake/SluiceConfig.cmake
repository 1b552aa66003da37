# find_package(Sluice) gives:
#   sluice_add_plugin     builds a plugin
#   Sluice::sdk           the headers, which sluice_add_plugin adds by itself
#   Sluice::payload       character sets, XML and binary fields; it needs libxml2's development files
#   Sluice::json          JSON with exact numbers, which a plugin that uses or offers a format needs
#   Sluice::csv           CSV as people save it; it needs the development files of libcsv and libxml2
#   Sluice::transfer      the engine behind the file adapters and activities; it needs Poco's development files
#   Sluice::sluice        the host, for tests
if(CMAKE_CXX_COMPILER_LOADED)
  find_package(LibXml2 QUIET)
  find_package(Poco QUIET COMPONENTS Foundation)
endif()
include("${CMAKE_CURRENT_LIST_DIR}/SluiceTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/SluicePlugin.cmake")
