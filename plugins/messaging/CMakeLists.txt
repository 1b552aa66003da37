find_package(OpenSSL REQUIRED)

sluice_ship_plugin(messaging
  SOURCES
    charset.cpp
    destination_adapter.cpp
    file_to_message.cpp
    header_edits.cpp
    message_read.cpp
    message_write.cpp
    outgoing.cpp
    plugin.cpp
    queue_reader.cpp
    segments.cpp
  LIBRARIES OpenSSL::Crypto)
