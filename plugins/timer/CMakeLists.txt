find_library(CCTZ_LIBRARY cctz REQUIRED)

sluice_ship_plugin(timer SOURCES calendar.cpp cron.cpp timer_adapter.cpp timetable.cpp zone.cpp LIBRARIES ${CCTZ_LIBRARY})
