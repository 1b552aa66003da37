find_package(OpenSSL REQUIRED)

sluice_ship_plugin(bindings
  SOURCES
    activities.cpp
    bound_message.cpp
    decode_command.cpp
    fixed_length.cpp
    layout.cpp
    mq_headers.cpp
    numbers.cpp
    rfh2_folders.cpp
  LIBRARIES Sluice::payload OpenSSL::Crypto)

if(SLUICE_TESTS)
  sluice_add_plugin(till VERSION 1.0.0 SOURCES tests/till.cpp LIBRARIES Sluice::payload)
  target_compile_options(till PRIVATE -O0)
endif()
