add_library(jitney_emulator STATIC emulated_gpu.cpp fiber.cpp machine.cpp)
# This folder's intrinsics.cuh hides the real one.
target_include_directories(jitney_emulator BEFORE PRIVATE include)
target_link_libraries(jitney_emulator PUBLIC jitney_reference jitney_test_support)
target_link_options(jitney_emulator INTERFACE LINKER:--export-dynamic)

# A misaligned access, which faults on a GPU, or an index past an array's end stops the test.
target_compile_options(jitney_emulator PRIVATE -O1 -fno-strict-aliasing -ffp-contract=off
  -fsanitize=alignment,bounds -fsanitize-undefined-trap-on-error
  $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
set_target_properties(jitney_emulator PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)

# A sanitizer would count its jumps as calls that have yet to return.
set_source_files_properties(fiber.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
if(JITNEY_SANITIZER STREQUAL thread)
  # TSan records the calls of all fibers on one stack, which a cluster's 8192 threads overflow.
  target_compile_options(jitney_emulator PRIVATE -fno-sanitize-thread-func-entry-exit)
endif()
