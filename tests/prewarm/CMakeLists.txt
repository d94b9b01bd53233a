jitney_add_test(prewarm manifest_test.cpp prewarm_test.cpp)
