find_library(CSV_LIBRARY csv REQUIRED)

sluice_ship_plugin(import
  SOURCES
    consumers.cpp
    csv_binding.cpp
    csv_dialect.cpp
    csv_reader.cpp
    csv_rows.cpp
    delivery.cpp
    intake.cpp
    interfaces.cpp
    record_shape.cpp
  LIBRARIES Sluice::payload Sluice::transfer ${CSV_LIBRARY})
