# Lua's C++ build raises its errors as exceptions, so the destructors of our functions run.
find_library(LUA_LIBRARY lua5.4-c++ REQUIRED)
find_path(LUA_INCLUDE_DIR lua.hpp PATH_SUFFIXES lua5.4 REQUIRED)
find_library(CCTZ_LIBRARY cctz REQUIRED)
find_library(PCRE2_LIBRARY pcre2-8 REQUIRED)
find_package(Boost REQUIRED)
find_package(OpenSSL REQUIRED)

set(language expressions parser statements tokens)
set(library base calendar dates decimals encodings library lists lua_pattern math offered_functions pattern searches
  string_format strings typed_numbers)
set(runtime budget fields json_values operators origins run_values state tables values)
set(top chunk.cpp expression_service.cpp machine.cpp map.cpp plugin.cpp)

# The files are small and their headers large, so each folder is compiled as one unit.
foreach(folder language library runtime)
  list(TRANSFORM ${folder} REPLACE ".+" "${folder}/\\0.cpp")
endforeach()
foreach(group language library runtime top)
  set_source_files_properties(${${group}} PROPERTIES UNITY_GROUP ${group})
endforeach()

sluice_ship_plugin(lua
  SOURCES ${language} ${library} ${runtime} ${top} runtime/decimal.cpp
  LIBRARIES Sluice::json Boost::headers OpenSSL::Crypto ${CCTZ_LIBRARY} ${LUA_LIBRARY} ${PCRE2_LIBRARY})
target_include_directories(lua PRIVATE .)
target_include_directories(lua SYSTEM PRIVATE ${LUA_INCLUDE_DIR})
set_target_properties(lua PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

if(SLUICE_TESTS)
  sluice_add_plugin(functions VERSION 1.0.0 SOURCES tests/functions.cpp LIBRARIES Sluice::json)
  set_target_properties(functions PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/fixtures)
endif()
