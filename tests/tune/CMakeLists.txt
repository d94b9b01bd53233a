jitney_add_test(tune tuning_test.cpp reference_test.cpp profiler_test.cpp)
