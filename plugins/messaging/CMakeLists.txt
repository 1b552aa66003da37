find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)

sluice_ship_plugin(messaging
  SOURCES
    audit.cpp
    charset.cpp
    control_rule.cpp
    destination_adapter.cpp
    dispatcher.cpp
    file_to_message.cpp
    header_activities.cpp
    header_edits.cpp
    helper_activities.cpp
    message_read.cpp
    message_write.cpp
    outgoing.cpp
    plugin.cpp
    put.cpp
    queue_activities.cpp
    queue_reader.cpp
    read.cpp
    segment_set.cpp
    segments.cpp
    signed_message.cpp
    signers.cpp
    time_to_live.cpp
  LIBRARIES signing Sluice::json Sluice::payload nlohmann_json::nlohmann_json OpenSSL::Crypto)
