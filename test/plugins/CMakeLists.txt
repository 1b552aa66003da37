# The examples are built as they stand. Their find_package(Sluice) finds the targets of this build.
file(WRITE ${CMAKE_FIND_PACKAGE_REDIRECTS_DIR}/sluice-config.cmake "")
if(NOT TARGET Sluice::sluice)
  add_executable(Sluice::sluice ALIAS sluice)
endif()
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
foreach(project IN ITEMS examples/credit-request examples/line-count examples/stamp examples/tickets)
  add_subdirectory(${PROJECT_SOURCE_DIR}/${project} ${project})
endforeach()
# The template is a whole project only after `plugin new`, which test_plugin_authors.py tries. This is for the warnings.
sluice_add_plugin(myplugin VERSION 0.1.0 SOURCES ${PROJECT_SOURCE_DIR}/sdk/template/cpp/myplugin.cpp)

add_library(probe_code OBJECT probe.cpp)
target_link_libraries(probe_code PUBLIC Sluice::sdk Threads::Threads)
sluice_add_plugin(probe VERSION 0 SOURCES $<TARGET_OBJECTS:probe_code>)

# Built without sluice_add_plugin, so its unique symbols keep it mapped.
add_library(probe-exported MODULE $<TARGET_OBJECTS:probe_code>)

sluice_add_plugin(probe VERSION 0 TARGET probe-nodelete SOURCES $<TARGET_OBJECTS:probe_code>)
target_link_options(probe-nodelete PRIVATE LINKER:-z,nodelete)

add_library(no-plugin SHARED no_plugin.c)
sluice_add_plugin(probe VERSION 0 TARGET probe-dependent SOURCES $<TARGET_OBJECTS:probe_code> LIBRARIES no-plugin)
target_link_options(probe-dependent PRIVATE LINKER:--no-as-needed)

set_target_properties(probe-exported PROPERTIES PREFIX "")
set_target_properties(probe-dependent PROPERTIES SKIP_BUILD_RPATH ON)

# It is loaded ahead of any sanitizer's library.
add_library(shortage MODULE shortage.cpp)
target_link_libraries(shortage PRIVATE ${CMAKE_DL_LIBS})
target_compile_options(shortage PRIVATE -fno-sanitize=all)
target_link_options(shortage PRIVATE -fno-sanitize=all)
set_target_properties(shortage PROPERTIES PREFIX "")

# These two see only the released header.
add_library(plugin-1.0 MODULE plugin_1_0.c)
set_target_properties(plugin-1.0 PROPERTIES PREFIX "")
target_include_directories(plugin-1.0 PRIVATE abi-1.0)
add_executable(host-1.0 host_1_0.c)
target_include_directories(host-1.0 PRIVATE abi-1.0)
target_link_libraries(host-1.0 PRIVATE ${CMAKE_DL_LIBS})
