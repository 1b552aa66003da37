sluice_ship_plugin(records
  SOURCES
    characters.cpp
    convert.cpp
    for_each.cpp
    json_format.cpp
    lines.cpp
    plugin.cpp
    text_format.cpp
  LIBRARIES Sluice::json Sluice::payload)
