find_package(CURL REQUIRED)
find_package(Poco REQUIRED Foundation)
sluice_ship_plugin(http
  SOURCES http_account.cpp http_connection.cpp plugin.cpp request_activity.cpp
  LIBRARIES Sluice::transfer CURL::libcurl Poco::Foundation)
