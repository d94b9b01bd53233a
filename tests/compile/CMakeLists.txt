jitney_add_test(compile keys_test.cpp)
