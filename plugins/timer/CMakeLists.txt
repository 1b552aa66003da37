sluice_ship_plugin(timer SOURCES calendar.cpp timer_adapter.cpp)
