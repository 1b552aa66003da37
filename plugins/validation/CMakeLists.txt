find_library(PCRE2_LIBRARY pcre2-8 REQUIRED)

sluice_ship_plugin(validation
  SOURCES judge.cpp keywords.cpp loader.cpp number.cpp pattern.cpp plugin.cpp text_formats.cpp
  LIBRARIES Sluice::json Sluice::payload ${PCRE2_LIBRARY})
