find_package(nlohmann_json REQUIRED)
find_package(tinyxml2 REQUIRED)

sluice_ship_plugin(configuration
  SOURCES activities.cpp declarations.cpp document.cpp limits.cpp links.cpp merging.cpp parts.cpp retrieval.cpp
          secrets.cpp update.cpp
  LIBRARIES nlohmann_json::nlohmann_json tinyxml2::tinyxml2)
# No data passes through it, so it is built to be small.
target_compile_options(configuration PRIVATE $<$<CONFIG:Release>:-Os>)
