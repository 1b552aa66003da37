sluice_ship_plugin(scripts SOURCES plugin.cpp process.cpp script.cpp)
