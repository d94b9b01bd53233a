jitney_add_test(capi boundary_test.cpp ../emulator/main.cpp)
target_link_libraries(capi_test PRIVATE jitney_emulator)
