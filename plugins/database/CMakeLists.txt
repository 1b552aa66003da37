find_package(OpenSSL REQUIRED)
find_package(PostgreSQL REQUIRED)
find_package(SQLite3 REQUIRED)
find_library(ODBC_LIBRARY odbc REQUIRED)

add_library(sql_text OBJECT sql.cpp)
target_link_libraries(sql_text PUBLIC Sluice::sdk)
set_target_properties(sql_text PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

sluice_ship_plugin(database
  SOURCES
    commands.cpp
    connection.cpp
    data_source.cpp
    markers.cpp
    odbc.cpp
    plugin.cpp
    polled_query.cpp
    pool.cpp
    postgres.cpp
    prepared_sql.cpp
    reading.cpp
    rows_xml.cpp
    sqlite.cpp
    transaction.cpp
    writing.cpp
  LIBRARIES sql_text Sluice::payload OpenSSL::Crypto PostgreSQL::PostgreSQL SQLite::SQLite3 ${ODBC_LIBRARY})

sluice_add_unit_test(sql_tests SOURCES tests/test_sql.cpp LIBRARIES sql_text)
