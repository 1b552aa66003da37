cmake_minimum_required(VERSION 3.25)
set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type")
project(myplugin VERSION 0.1.0 LANGUAGES CXX)

find_package(Sluice REQUIRED HINTS "@prefix@")
sluice_add_plugin(myplugin VERSION ${PROJECT_VERSION} SOURCES myplugin.cpp)

enable_testing()
add_test(NAME verify COMMAND Sluice::sluice plugin verify $<TARGET_FILE:myplugin>)
add_test(NAME flows COMMAND Sluice::sluice test --crash --plugin $<TARGET_FILE:myplugin> --home ${PROJECT_SOURCE_DIR}
                            ${PROJECT_SOURCE_DIR})
