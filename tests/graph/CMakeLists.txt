# These cases run twice: on the fake driver, and on a GPU where there is one.
add_library(graph_cases OBJECT
  rig.cpp toy_kernels.cpp staging_test.cpp steps_test.cpp capture_test.cpp decode_test.cpp
  sharing_test.cpp)
target_link_libraries(graph_cases PRIVATE jitney_test_support)

jitney_add_test(graph $<TARGET_OBJECTS:graph_cases>
  ladder_test.cpp choice_test.cpp pool_test.cpp options_test.cpp fake_driver_test.cpp
  size_file_test.cpp ../../tools/cli/size_file.cpp ../../tools/cli/sheet.cpp)
jitney_add_test(graph_gpu $<TARGET_OBJECTS:graph_cases> gpu_test.cpp)
