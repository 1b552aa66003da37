# Not a plugin: the keys and signatures that bundle-control uses for code, and messaging and fleet for messages.
find_package(OpenSSL REQUIRED)

add_library(signing STATIC seal.cpp)
target_include_directories(signing PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(signing PUBLIC Sluice::sdk OpenSSL::Crypto)
set_target_properties(signing PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
