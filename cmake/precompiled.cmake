# Half of a file's build time would go to parsing the same headers, so they are parsed once.

add_compile_options(-fPIC)  # for programs too, so that they can share them with the libraries

# Precompiles the standard headers, and any further ones, with this folder's options, for its
# targets and those of the folders below. A target opts out with DISABLE_PRECOMPILE_HEADERS.
function(jitney_precompile name)
  file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
  add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/precompiled.cpp)
  target_link_libraries(${name} PRIVATE jitney_dependencies)
  target_precompile_headers(${name} PRIVATE
    <algorithm> <atomic> <chrono> <deque> <filesystem> <functional> <map> <memory> <mutex>
    <optional> <random> <set> <span> <thread> <fmt/core.h> ${ARGN})
  set(jitney_precompiled ${name} PARENT_SCOPE)
endfunction()

# Gives files an option of their own, with which compilers would refuse the precompiled headers.
function(jitney_compile_apart option)
  set_source_files_properties(${ARGN} PROPERTIES
    COMPILE_OPTIONS ${option} SKIP_PRECOMPILE_HEADERS ON)
endfunction()

function(jitney_share_precompiled_headers folder)
  get_directory_property(owner DIRECTORY ${folder} DEFINITION jitney_precompiled)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  list(REMOVE_ITEM targets ${owner})
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(NOT type MATCHES "INTERFACE|UTILITY")
      target_precompile_headers(${target} REUSE_FROM ${owner})
    endif()
  endforeach()
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    jitney_share_precompiled_headers(${child})
  endforeach()
endfunction()
cmake_language(DEFER CALL jitney_share_precompiled_headers ${PROJECT_SOURCE_DIR})
