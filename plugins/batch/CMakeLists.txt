find_package(OpenSSL REQUIRED)

sluice_ship_plugin(batch
  SOURCES
    endings.cpp
    plugin.cpp
    unique.cpp
  LIBRARIES Sluice::json OpenSSL::Crypto)
