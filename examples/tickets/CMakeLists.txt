cmake_minimum_required(VERSION 3.25)
project(Tickets LANGUAGES CXX)

find_package(Sluice REQUIRED)
sluice_add_plugin(tickets VERSION 1.0.0 SOURCES tickets.cpp)
