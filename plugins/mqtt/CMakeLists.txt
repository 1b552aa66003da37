find_library(MOSQUITTO_LIBRARY mosquitto REQUIRED)
find_package(OpenSSL REQUIRED)

sluice_ship_plugin(mqtt SOURCES client.cpp plugin.cpp properties.cpp LIBRARIES bridge ${MOSQUITTO_LIBRARY} OpenSSL::Crypto)
