# The targets of `./dev fuzz`. This is a project of its own, for clang, and builds only the files that it tests.
cmake_minimum_required(VERSION 3.25)
project(SluiceFuzz LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-O1 -gline-tables-only -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=undefined)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(-fsanitize=fuzzer,address,undefined)

find_package(fmt REQUIRED)
find_package(LibXml2 REQUIRED)
find_package(Poco REQUIRED Foundation)

get_filename_component(root ../.. ABSOLUTE)
link_libraries(fmt::fmt)
include_directories(${root}/sdk/include ${root}/core ${root}/plugins)

set(payload_sources charset.cpp entities.cpp fields.cpp file_cache.cpp xml.cpp)
list(TRANSFORM payload_sources PREPEND ${root}/sdk/payload/)
add_library(payload STATIC ${payload_sources})
target_link_libraries(payload PUBLIC LibXml2::LibXml2)

# fuzz_target(<name> SOURCES <file of the project>... [LIBRARIES <library>...]) builds <name>.cpp.
function(fuzz_target name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  list(TRANSFORM arg_SOURCES PREPEND ${root}/)
  add_executable(${name} ${name}.cpp ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
endfunction()

fuzz_target(control_protocol SOURCES core/control/protocol.cpp)
fuzz_target(filter SOURCES core/events/filter.cpp)
fuzz_target(fixed_length
  SOURCES plugins/bindings/fixed_length.cpp plugins/bindings/layout.cpp plugins/bindings/numbers.cpp
  LIBRARIES payload)
target_compile_definitions(fixed_length PRIVATE LAYOUTS="${PROJECT_SOURCE_DIR}/layouts")
fuzz_target(ftp_listing
  SOURCES plugins/ftp/listing.cpp sdk/transfer/remote_connection.cpp sdk/transfer/transport.cpp
  LIBRARIES Poco::Foundation)
fuzz_target(header_edits SOURCES plugins/messaging/header_edits.cpp)
find_path(LUA_INCLUDE_DIR lua.hpp PATH_SUFFIXES lua5.4 REQUIRED)
fuzz_target(lua_numbers SOURCES plugins/lua/library/typed_numbers.cpp plugins/lua/runtime/decimal.cpp)
fuzz_target(lua_pattern SOURCES plugins/lua/library/lua_pattern.cpp LIBRARIES lua5.4-c++ pcre2-8)
fuzz_target(lua_source
  SOURCES plugins/lua/language/expressions.cpp plugins/lua/language/parser.cpp plugins/lua/language/statements.cpp
    plugins/lua/language/tokens.cpp
  LIBRARIES lua5.4-c++)
foreach(target lua_numbers lua_pattern lua_source)
  target_include_directories(${target} PRIVATE ${root}/plugins/lua ${LUA_INCLUDE_DIR})
endforeach()
fuzz_target(mq_headers SOURCES plugins/bindings/mq_headers.cpp plugins/bindings/rfh2_folders.cpp LIBRARIES payload)
fuzz_target(sql
  SOURCES plugins/database/numbers.cpp plugins/database/script.cpp plugins/database/sql.cpp
    plugins/database/sql_tokens.cpp plugins/database/statement_end.cpp plugins/database/written_values.cpp)
fuzz_target(content_type)
set(csv_sources column_names column_words columns dialect escapes evidence reader rows settings)
list(TRANSFORM csv_sources REPLACE ".+" "sdk/csv/\\0.cpp")
find_library(CSV_LIBRARY csv REQUIRED)
fuzz_target(csv SOURCES ${csv_sources} LIBRARIES payload ${CSV_LIBRARY})
# RapidJSON 1.1 adds to a null pointer to learn that its empty buffer has no room.
set_source_files_properties(${root}/sdk/payload/json_reader.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=pointer-overflow)
fuzz_target(json SOURCES sdk/payload/json.cpp sdk/payload/json_reader.cpp)
fuzz_target(lines SOURCES plugins/records/lines.cpp)
fuzz_target(schema_number SOURCES plugins/validation/number.cpp sdk/payload/json.cpp sdk/payload/json_reader.cpp)
fuzz_target(cron SOURCES plugins/timer/calendar.cpp plugins/timer/cron.cpp)
fuzz_target(zip_directory SOURCES plugins/archive/zip_directory.cpp)
fuzz_target(openpgp_framing
  SOURCES plugins/openpgp/armour.cpp plugins/openpgp/framing.cpp plugins/openpgp/library.cpp plugins/openpgp/streams.cpp
  LIBRARIES bz2 z ${CMAKE_DL_LIBS})
