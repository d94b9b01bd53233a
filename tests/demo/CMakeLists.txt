jitney_add_test(demo demo_test.cpp ../emulator/main.cpp)
target_link_libraries(demo_test PRIVATE jitney_demo jitney_emulator)
