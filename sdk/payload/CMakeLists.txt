# Character sets, XML and binary fields, for plugins that look inside what they move. Each links a copy of the parts that it uses.
find_package(LibXml2 REQUIRED)

add_library(payload STATIC charset.cpp entities.cpp fields.cpp file_cache.cpp schema.cpp xml.cpp xpath.cpp xpath_numbers.cpp)
add_library(Sluice::payload ALIAS payload)
target_link_libraries(payload PUBLIC Sluice::sdk LibXml2::LibXml2)
sluice_link_fmt_privately(payload)
set_target_properties(payload PROPERTIES
  OUTPUT_NAME sluice-payload
  POSITION_INDEPENDENT_CODE ON
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON)
install(TARGETS payload EXPORT SluiceTargets ARCHIVE DESTINATION lib)

# JSON is a library of its own, so that a plugin which needs no more than that does not load libxml2.
find_path(RAPIDJSON_HEADERS rapidjson/reader.h REQUIRED)
add_library(json STATIC json.cpp json_reader.cpp)
add_library(Sluice::json ALIAS json)
target_link_libraries(json PUBLIC Sluice::sdk)
target_include_directories(json SYSTEM PRIVATE ${RAPIDJSON_HEADERS})
set_target_properties(json PROPERTIES
  OUTPUT_NAME sluice-json
  POSITION_INDEPENDENT_CODE ON
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON)
install(TARGETS json EXPORT SluiceTargets ARCHIVE DESTINATION lib)
