# The same cases run twice: on the emulator, and on a GPU where there is one.
add_library(capi_cases OBJECT boundary_test.cpp cycles_test.cpp threads_test.cpp)
target_link_libraries(capi_cases PUBLIC jitney_reference jitney_test_support)

jitney_add_test(capi ../emulator/main.cpp)
target_link_libraries(capi_test PRIVATE capi_cases jitney_emulator)

jitney_add_test(capi_gpu)
target_link_libraries(capi_gpu_test PRIVATE capi_cases)
