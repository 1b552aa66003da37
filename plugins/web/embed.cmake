# Writes text files as C++ initialisers: cmake -P embed.cmake OUTPUT FILE...
math(EXPR last "${CMAKE_ARGC} - 1")
file(WRITE ${CMAKE_ARGV3} "")
foreach(place RANGE 4 ${last})
  file(READ ${CMAKE_ARGV${place}} text)
  file(APPEND ${CMAKE_ARGV3} "{\"${CMAKE_ARGV${place}}\", R\"asset(${text})asset\"},\n")
endforeach()
