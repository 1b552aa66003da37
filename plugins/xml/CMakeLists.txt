find_package(LibXslt REQUIRED)
find_library(PCRE2_LIBRARY pcre2-8 REQUIRED)

sluice_ship_plugin(xml
  SOURCES
    allowance.cpp
    plugin.cpp
    regular_expression.cpp
    search_and_replace.cpp
    stylesheet.cpp
    validate_transform.cpp
    value_template.cpp
  LIBRARIES Sluice::payload LibXslt::LibXslt ${PCRE2_LIBRARY})
