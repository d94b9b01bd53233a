set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS swap_in_grid.json)
file(READ swap_in_grid.json grid)
foreach(key IN ITEMS layers layers_in_a_group top_k slots context max_batch typical_misses
                     pool_bytes flush_bytes replays rounds)
  string(JSON grid_${key} GET "${grid}" method ${key})
endforeach()
configure_file(grid.hpp.in include/tools/bench/grid.hpp @ONLY)

file(GLOB bench_sources CONFIGURE_DEPENDS *.cpp)
add_library(jitney_bench STATIC ${bench_sources})
target_include_directories(jitney_bench PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/include)
target_link_libraries(jitney_bench PUBLIC jitney_reference)
