find_package(Poco REQUIRED Foundation)

sluice_ship_plugin(sequences SOURCES plugin.cpp LIBRARIES Poco::Foundation)
