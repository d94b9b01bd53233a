jitney_add_test(cli cache_commands_test.cpp)
add_dependencies(cli_test jitney_cli)
