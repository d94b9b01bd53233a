# A libcuda.so.1 that runs the built-in kernels on the CPU. It stays out of lib/, where it would be
# taken for the driver.
add_library(jitney_emulated_driver MODULE emulated_driver.cpp)
target_link_libraries(jitney_emulated_driver PRIVATE jitney_emulator)
set_target_properties(jitney_emulated_driver PROPERTIES
  OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
