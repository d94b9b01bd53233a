jitney_add_test(compile additions_test.cpp host_test.cpp keys_test.cpp nvcc_test.cpp variants_test.cpp)
