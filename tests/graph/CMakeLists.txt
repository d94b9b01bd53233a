# The toy kernels are built for the emulator, and also kept as text for NVRTC.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS toy_kernels.cuh)
file(READ toy_kernels.cuh toy_source)
file(CONFIGURE OUTPUT toy_kernels.inc CONTENT "R\"(@toy_source@)\"" @ONLY)

# These cases run twice: on the fake driver, and on a GPU where there is one.
add_library(graph_cases OBJECT
  rig.cpp toy_kernels.cpp staging_test.cpp steps_test.cpp capture_test.cpp decode_test.cpp
  sharing_test.cpp)
target_include_directories(graph_cases BEFORE PRIVATE ../emulator/include ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(graph_cases PUBLIC jitney_emulator)

jitney_add_test(graph
  ladder_test.cpp choice_test.cpp shared_buffers_test.cpp options_test.cpp fake_driver_test.cpp)
jitney_add_test(graph_gpu gpu_test.cpp)
target_link_libraries(graph_test PRIVATE graph_cases)
target_link_libraries(graph_gpu_test PRIVATE graph_cases)
