# Each release has a folder of the files that it stored, which are never edited.
jitney_add_test(compat stored_files_test.cpp)
target_compile_definitions(compat_test PRIVATE JITNEY_COMPAT_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")

jitney_add_test(manifest_coverage manifest_coverage_test.cpp)
target_link_libraries(manifest_coverage_test PRIVATE jitney_reference)

function(add_client_test name)
  add_test(NAME compat.${name} COMMAND ${ARGN})
  set_tests_properties(compat.${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300
    ENVIRONMENT JITNEY_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
endfunction()

add_executable(c_client client.c layout.c)
add_executable(cpp_client client.cpp)
set_target_properties(c_client PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(c_client PRIVATE -pedantic -Werror)
if(JITNEY_SANITIZER)  # whose runtime for C++ the library expects of the program
  set_target_properties(c_client PROPERTIES LINKER_LANGUAGE CXX)
endif()
# The headers must be clean for a user who has not turned this warning off.
target_compile_options(cpp_client PRIVATE -pedantic -Werror -Wmissing-field-initializers)
target_link_libraries(c_client PRIVATE jitney)
target_link_libraries(cpp_client PRIVATE jitney)
set_target_properties(c_client cpp_client PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)

set(stored ${CMAKE_CURRENT_SOURCE_DIR}/0.2/stored)
add_client_test(C c_client host ${stored})
add_client_test(Cpp cpp_client ${stored})
add_client_test(OpsOnGpu c_client ops)
add_client_test(KernelOnGpu c_client kernel)
add_client_test(OpsOnEmulator ${CMAKE_COMMAND} -E env
  LD_LIBRARY_PATH=$<TARGET_FILE_DIR:jitney_emulated_driver> $<TARGET_FILE:c_client> ops)
set_tests_properties(compat.OpsOnEmulator PROPERTIES SKIP_RETURN_CODE 255)

add_test(NAME compat.0.1.ExecutorStatistics
  COMMAND jitney_cli buckets fit ${CMAKE_CURRENT_SOURCE_DIR}/0.1/stored/statistics.json --count 2)
set_tests_properties(compat.0.1.ExecutorStatistics PROPERTIES PASS_REGULAR_EXPRESSION "buckets: 3 9\n")
