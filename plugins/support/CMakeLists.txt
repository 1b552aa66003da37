find_package(OpenSSL REQUIRED)
find_library(MINIZIP minizip REQUIRED)

sluice_ship_plugin(support SOURCES archive.cpp plugin.cpp LIBRARIES Sluice::payload ${MINIZIP} OpenSSL::Crypto)
