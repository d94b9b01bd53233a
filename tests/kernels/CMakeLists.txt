# The same cases run twice: on a GPU where there is one, and on the emulator.
file(GLOB cases CONFIGURE_DEPENDS *_test.cpp reference/*.cpp)
add_library(jitney_kernel_cases OBJECT ${cases} op_fixture.cpp load_scene.cpp drafts_scene.cpp
            paged_scene.cpp)
target_link_libraries(jitney_kernel_cases PUBLIC jitney_reference jitney_test_support)

jitney_add_test(kernels_gpu)
target_link_libraries(kernels_gpu_test PRIVATE jitney_kernel_cases)

jitney_add_test(kernels_emulated ../emulator/main.cpp)
target_link_libraries(kernels_emulated_test PRIVATE jitney_kernel_cases jitney_emulator)
