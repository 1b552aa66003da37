# sluice_add_unit_test(<name> SOURCES <file>... [LIBRARIES <library>...]) builds a Catch2 program that ctest runs.
if(SLUICE_TESTS)
  enable_testing()
  find_package(Catch2 2 REQUIRED)
  # Tests are not optimised: that would triple the time that they take to build.
  add_library(catch_main STATIC ${PROJECT_SOURCE_DIR}/test/catch_main.cpp)
  target_link_libraries(catch_main PUBLIC Catch2::Catch2)
  target_compile_options(catch_main PUBLIC -O0)
endif()

function(sluice_add_unit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  if(SLUICE_TESTS)
    add_executable(${name} ${arg_SOURCES})
    target_link_libraries(${name} PRIVATE catch_main Sluice::sdk ${arg_LIBRARIES})
    add_test(NAME ${name} COMMAND ${name})
  endif()
endfunction()
