cmake_minimum_required(VERSION 3.25)
project(LineCount LANGUAGES C)

find_package(Sluice REQUIRED)
sluice_add_plugin(line-count VERSION 1.0.0 SOURCES line_count.c)
