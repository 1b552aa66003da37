find_package(nlohmann_json REQUIRED)
find_package(tinyxml2 REQUIRED)

sluice_ship_plugin(fleet
  SOURCES
    feature.cpp letter.cpp plugin.cpp ticket.cpp
    site/agent.cpp site/answers.cpp site/inbox.cpp site/installed.cpp site/installer.cpp site/reporter.cpp
    office/courier.cpp office/office.cpp office/reports.cpp office/rollouts.cpp office/sites.cpp office/steering.cpp
    office/survey.cpp office/switchboard.cpp
    commands/across.cpp commands/enrolment.cpp commands/joining.cpp commands/listing.cpp commands/progress.cpp
    commands/rollout.cpp commands/sending.cpp
  LIBRARIES signing references Sluice::csv nlohmann_json::nlohmann_json tinyxml2::tinyxml2)
target_include_directories(fleet PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
# Its time goes to signatures and the store, so it is built to be small.
target_compile_options(fleet PRIVATE $<$<CONFIG:Release>:-Os>)
