include(GoogleTest)

# Test code is mostly GoogleTest's macros, and optimising those takes longer than running them.
if(NOT JITNEY_SANITIZER)
  add_compile_options(-O0)
endif()
jitney_precompile(jitney_test_headers <gmock/gmock.h>)
target_link_libraries(jitney_test_headers PRIVATE GTest::gmock)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(jitney_test_support STATIC ${support_sources})
target_link_libraries(jitney_test_support PUBLIC jitney_base GTest::gmock GTest::gtest)

# jitney_add_test(<name> <source>...) builds bin/<name>_test, with the library's insides linked in.
function(jitney_add_test name)
  add_executable(${name}_test ${ARGN})
  target_link_libraries(${name}_test PRIVATE jitney_core jitney_test_support GTest::gtest_main)
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST
    PROPERTIES TIMEOUT 300)
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
if(JITNEY_SANITIZER STREQUAL thread)
  # These use the library from one thread, and its workers only as the other suites do.
  list(FILTER suites EXCLUDE REGEX "/(cli|compat|demo|kernels|kv_cache|model|python)/CMakeLists.txt$")
endif()
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
