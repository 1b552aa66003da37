find_package(CURL REQUIRED)

sluice_ship_plugin(mail SOURCES digest.cpp notifier.cpp smtp.cpp LIBRARIES CURL::libcurl)
