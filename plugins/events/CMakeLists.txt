sluice_ship_plugin(events SOURCES cbe.cpp plugin.cpp structure.cpp syslog.cpp LIBRARIES Sluice::payload)
