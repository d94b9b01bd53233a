# The same cases run twice: on a GPU where there is one, and on the emulator.
add_library(jitney_kv_cache_cases OBJECT lives_test.cpp steps_test.cpp rig.cpp)
target_link_libraries(jitney_kv_cache_cases PUBLIC jitney_reference jitney_test_support)

jitney_add_test(kv_cache_gpu)
target_link_libraries(kv_cache_gpu_test PRIVATE jitney_kv_cache_cases)

jitney_add_test(kv_cache_emulated fake_driver_test.cpp ../emulator/main.cpp)
target_link_libraries(kv_cache_emulated_test PRIVATE jitney_kv_cache_cases jitney_emulator)

jitney_add_test(kv_cache_blackwell blackwell_test.cpp)
