find_package(OpenSSL REQUIRED)

sluice_ship_plugin(scripts
  SOURCES exec.cpp keeper.cpp plugin.cpp process.cpp script.cpp script_file.cpp
  LIBRARIES Sluice::json OpenSSL::Crypto)
