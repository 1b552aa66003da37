cmake_minimum_required(VERSION 3.25)
project(Stamp LANGUAGES CXX)

set(STAMP_VERSION 1.0.0 CACHE STRING "The version that the plugin reports and stamps")

find_package(Sluice REQUIRED)
sluice_add_plugin(stamp VERSION ${STAMP_VERSION} SOURCES stamp.cpp)
