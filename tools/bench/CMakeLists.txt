file(GLOB bench_sources CONFIGURE_DEPENDS *.cpp)
add_library(jitney_bench STATIC ${bench_sources})
target_link_libraries(jitney_bench PUBLIC jitney_reference)
