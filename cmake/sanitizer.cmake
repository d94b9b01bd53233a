# Builds the whole tree under JITNEY_SANITIZER, with Clang. tools/sanitize.sh and tools/fuzz.sh set it.
if(JITNEY_SANITIZER STREQUAL address)
  # Undefined behaviour comes along, as do the standard library's checks of its preconditions.
  set(sanitizers address,undefined)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
elseif(JITNEY_SANITIZER STREQUAL thread)
  set(sanitizers thread)
else()
  message(FATAL_ERROR "JITNEY_SANITIZER: expected address or thread, got ${JITNEY_SANITIZER}")
endif()
add_compile_options(-fsanitize=${sanitizers} -fno-sanitize-recover=all -gline-tables-only
  -fno-omit-frame-pointer
  -fPIC  # for programs too, so that they can share the libraries' precompiled header
  -Wno-deprecated-declarations)  # which libstdc++ 12's own stable_sort uses
add_link_options(-fsanitize=${sanitizers} -fuse-ld=lld)
# The emulator finds kernels by their symbols, and Clang hides one with a hidden template argument.
set(CMAKE_CXX_VISIBILITY_PRESET default)

# Unoptimised, two thirds of a file's build time would go to these headers.
file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
add_library(jitney_precompiled OBJECT ${PROJECT_BINARY_DIR}/precompiled.cpp)
target_link_libraries(jitney_precompiled PRIVATE jitney_dependencies GTest::gmock)
target_precompile_headers(jitney_precompiled PRIVATE
  <algorithm> <atomic> <chrono> <deque> <filesystem> <functional> <map> <memory> <mutex> <optional>
  <random> <set> <span> <thread> <fmt/core.h> <gmock/gmock.h>)

function(jitney_share_precompiled_header folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  list(REMOVE_ITEM targets jitney_precompiled)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    get_target_property(options ${target} COMPILE_OPTIONS)
    # Clang refuses a header that was compiled at another level of optimisation.
    if(NOT type MATCHES "INTERFACE|UTILITY" AND NOT options MATCHES "-O[1-3]")
      target_precompile_headers(${target} REUSE_FROM jitney_precompiled)
    endif()
  endforeach()
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    jitney_share_precompiled_header(${child})
  endforeach()
endfunction()
cmake_language(DEFER CALL jitney_share_precompiled_header ${PROJECT_SOURCE_DIR})

# Some tests read and write many megabytes of JSON, which unoptimised takes minutes.
set_source_files_properties(runtime/json/json.cpp PROPERTIES
  COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
