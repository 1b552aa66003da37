sluice_ship_plugin(housekeeping SOURCES chore.cpp files.cpp plugin.cpp)
