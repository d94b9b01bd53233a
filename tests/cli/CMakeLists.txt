jitney_add_test(cli commands_test.cpp buckets_test.cpp
  ../../tools/cli/sheet.cpp ../../tools/cli/size_file.cpp)
add_dependencies(cli_test jitney_cli)
