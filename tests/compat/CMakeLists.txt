# Each release has a folder, which is never edited: its clients, its ABI and files that it stored.
jitney_add_test(compat stored_files_test.cpp)
target_compile_definitions(compat_test PRIVATE JITNEY_COMPAT_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")

jitney_add_test(manifest_coverage manifest_coverage_test.cpp)
target_link_libraries(manifest_coverage_test PRIVATE jitney_reference)

set(stored ${CMAKE_CURRENT_SOURCE_DIR}/0.1/stored)
add_executable(c_client_0.1 0.1/client.c 0.1/layout.c)
add_executable(cpp_client_0.1 0.1/client.cpp)
set_target_properties(c_client_0.1 PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(c_client_0.1 PRIVATE -pedantic -Werror)
if(JITNEY_SANITIZER)  # whose runtime for C++ the library expects of the program
  set_target_properties(c_client_0.1 PROPERTIES LINKER_LANGUAGE CXX)
endif()
# The headers must be clean for a user who has not turned this warning off.
target_compile_options(cpp_client_0.1 PRIVATE -pedantic -Werror -Wmissing-field-initializers)
foreach(client IN ITEMS c_client_0.1 cpp_client_0.1)
  target_link_libraries(${client} PRIVATE jitney)
  set_target_properties(${client} PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
endforeach()

function(add_client_test name)
  add_test(NAME compat.${name} COMMAND ${ARGN})
  set_tests_properties(compat.${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300
    ENVIRONMENT JITNEY_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
endfunction()

add_client_test(0.1.C c_client_0.1 host ${stored})
add_client_test(0.1.Cpp cpp_client_0.1 ${stored})
add_client_test(0.1.OpsOnGpu c_client_0.1 ops)
add_client_test(0.1.KernelOnGpu c_client_0.1 kernel)
add_client_test(0.1.OpsOnEmulator ${CMAKE_COMMAND} -E env
  LD_LIBRARY_PATH=$<TARGET_FILE_DIR:jitney_emulated_driver> $<TARGET_FILE:c_client_0.1> ops)
set_tests_properties(compat.0.1.OpsOnEmulator PROPERTIES SKIP_RETURN_CODE 255)

add_test(NAME compat.0.1.ExecutorStatistics
  COMMAND jitney_cli buckets fit ${stored}/statistics.json --count 2)
set_tests_properties(compat.0.1.ExecutorStatistics PROPERTIES PASS_REGULAR_EXPRESSION "buckets: 3 9\n")
