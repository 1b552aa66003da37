# sluice_add_plugin(<name> VERSION <x.y.z> SOURCES <file>... [LIBRARIES <library>...])
#
# Builds <name>.so, with the flags that let the host really unload it. Hidden visibility is not enough for that: the
# standard library's templates still export unique symbols, which pin a library for good. The version script hides them.
function(sluice_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "VERSION;TARGET" "SOURCES;LIBRARIES")
  if(arg_UNPARSED_ARGUMENTS OR NOT DEFINED arg_VERSION OR NOT arg_SOURCES)
    message(FATAL_ERROR "usage: sluice_add_plugin(<name> VERSION <x.y.z> SOURCES <file>... [LIBRARIES <library>...])")
  endif()
  # TARGET <target> lets one project build several versions of a plugin, each as <target>.so.
  if(NOT arg_TARGET)
    set(arg_TARGET ${name})
  endif()
  set(exports "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plugin.map")
  add_library(${arg_TARGET} MODULE ${arg_SOURCES})
  target_link_libraries(${arg_TARGET} PRIVATE Sluice::sdk ${arg_LIBRARIES})
  target_compile_definitions(${arg_TARGET} PRIVATE SLUICE_PLUGIN_NAME="${name}" SLUICE_PLUGIN_VERSION="${arg_VERSION}")
  target_link_options(${arg_TARGET} PRIVATE "LINKER:--version-script=${exports}")
  if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    target_link_options(${arg_TARGET} PRIVATE "LINKER:--no-undefined")
  endif()
  set_target_properties(${arg_TARGET} PROPERTIES
    PREFIX ""
    LINK_DEPENDS "${exports}"
    C_VISIBILITY_PRESET hidden
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)
endfunction()
