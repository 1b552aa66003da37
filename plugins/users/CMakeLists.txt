find_package(OpenSSL REQUIRED)
find_package(tinyxml2 REQUIRED)

sluice_ship_plugin(users
  SOURCES acl.cpp activities.cpp commands.cpp mosquitto.cpp password.cpp records.cpp service.cpp user_list.cpp
  LIBRARIES OpenSSL::Crypto tinyxml2::tinyxml2)
# No data passes through it, so it is built to be small.
target_compile_options(users PRIVATE $<$<CONFIG:Release>:-Os>)
