# CSV as people save it. Each plugin that reads or writes it links a copy.
find_library(CSV_LIBRARY csv REQUIRED)

# The target is not called csv, since a linker's -lcsv means libcsv.
add_library(sluice_csv STATIC
  column_names.cpp
  column_words.cpp
  columns.cpp
  dialect.cpp
  escapes.cpp
  evidence.cpp
  reader.cpp
  rows.cpp
  settings.cpp)
add_library(Sluice::csv ALIAS sluice_csv)
target_link_libraries(sluice_csv PUBLIC Sluice::payload ${CSV_LIBRARY})
sluice_link_fmt_privately(sluice_csv)
set_target_properties(sluice_csv PROPERTIES
  EXPORT_NAME csv
  OUTPUT_NAME sluice-csv
  POSITION_INDEPENDENT_CODE ON
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON)
install(TARGETS sluice_csv EXPORT SluiceTargets ARCHIVE DESTINATION lib)
