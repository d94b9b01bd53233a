# Unoptimised, two thirds of a file's build time would go to these headers. Including this file
# precompiles them for the targets of the current folder and of those below it. A target that
# optimises, or must compile as a user's would, sets DISABLE_PRECOMPILE_HEADERS.
add_compile_options(-fPIC)  # for programs too, so that they can share the libraries' header

file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
add_library(jitney_precompiled OBJECT ${CMAKE_CURRENT_BINARY_DIR}/precompiled.cpp)
target_link_libraries(jitney_precompiled PRIVATE jitney_dependencies GTest::gmock)
target_precompile_headers(jitney_precompiled PRIVATE
  <algorithm> <atomic> <chrono> <deque> <filesystem> <functional> <map> <memory> <mutex> <optional>
  <random> <set> <span> <thread> <fmt/core.h> <gmock/gmock.h>)

function(jitney_share_precompiled_header folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  list(REMOVE_ITEM targets jitney_precompiled)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(NOT type MATCHES "INTERFACE|UTILITY")
      target_precompile_headers(${target} REUSE_FROM jitney_precompiled)
    endif()
  endforeach()
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    jitney_share_precompiled_header(${child})
  endforeach()
endfunction()
cmake_language(DEFER CALL jitney_share_precompiled_header ${CMAKE_CURRENT_SOURCE_DIR})
