sluice_ship_plugin(import
  SOURCES
    consumers.cpp
    csv_binding.cpp
    delivery.cpp
    intake.cpp
    interfaces.cpp
    record_shape.cpp
  LIBRARIES Sluice::csv Sluice::payload Sluice::transfer)
