jitney_add_test(model model_test.cpp)
