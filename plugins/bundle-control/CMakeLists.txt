find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(tinyxml2 REQUIRED)

add_library(signature OBJECT signature.cpp)
target_link_libraries(signature PUBLIC signing fmt::fmt)

# The plugin fleet holds a feature to the same rule.
add_library(references STATIC references.cpp)
target_include_directories(references INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(references PUBLIC Sluice::sdk nlohmann_json::nlohmann_json tinyxml2::tinyxml2)
set_target_properties(references PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

sluice_ship_plugin(bundle-control SOURCES parcel.cpp plugin.cpp LIBRARIES signature references)

# What `sluice plugin keygen` and `sluice plugin sign` run.
add_executable(sluice-sign signer.cpp)
target_link_libraries(sluice-sign PRIVATE signature)
cmake_path(GET SLUICE_PLUGIN_DIR PARENT_PATH folder)
set_target_properties(sluice-sign PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
install(TARGETS sluice-sign RUNTIME DESTINATION ${folder})
