file(GLOB cli_sources CONFIGURE_DEPENDS *.cpp)
add_executable(jitney_cli ${cli_sources})
set_target_properties(jitney_cli PROPERTIES OUTPUT_NAME jitney)
target_link_libraries(jitney_cli PRIVATE jitney_bench jitney_demo jitney jitney_base)

# Parsing a command line is quick at any level, and optimising CLI11 is not.
jitney_compile_apart(-O0 main.cpp)
