add_library(sdk INTERFACE)
add_library(Sluice::sdk ALIAS sdk)
target_include_directories(sdk INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:include>)
target_compile_features(sdk INTERFACE cxx_std_20)

include(cmake/SluicePlugin.cmake)
add_subdirectory(transfer)
