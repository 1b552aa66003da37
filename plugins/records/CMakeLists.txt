sluice_ship_plugin(records
  SOURCES
    characters.cpp
    convert.cpp
    csv_options.cpp
    csv_reading.cpp
    csv_writing.cpp
    for_each.cpp
    json_format.cpp
    lines.cpp
    plugin.cpp
    text_format.cpp
    xml_reading.cpp
    xml_writing.cpp
  LIBRARIES Sluice::csv Sluice::json Sluice::payload)
