cmake_minimum_required(VERSION 3.22)

file(READ include/jitney/core.h core_header)
string(REGEX MATCH "MAJOR ([0-9]+).*MINOR ([0-9]+).*PATCH ([0-9]+)" _ "${core_header}")
project(jitney VERSION ${CMAKE_MATCH_1}.${CMAKE_MATCH_2}.${CMAKE_MATCH_3} LANGUAGES C CXX)

option(JITNEY_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(JITNEY_BUILD_PYTHON "Build the Python package's native module" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)  # so that bin/ and lib/ can be copied to a machine with a GPU

# Leaving a field out of a designated initialiser is how this code asks for its default.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/precompiled.cmake)
if(JITNEY_SANITIZER)
  include(cmake/sanitizer.cmake)
endif()
jitney_precompile(jitney_headers)

# Sets `result` to the .cpp files under the given folders.
function(jitney_sources result)
  list(TRANSFORM ARGN APPEND /*.cpp)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${ARGN})
  set(${result} ${files} PARENT_SCOPE)
endfunction()

# The lowest layers. The demo and the benchmark link them too, for memory, streams and events.
jitney_sources(base_sources runtime/base runtime/os runtime/json runtime/tensor runtime/cuda)
add_library(jitney_base STATIC ${base_sources})
target_include_directories(jitney_base PUBLIC ${PROJECT_SOURCE_DIR} include)
target_link_libraries(jitney_base PUBLIC jitney_dependencies)
# Only this file needs fmt's code, which would add a second to every other's build.
jitney_compile_apart(-DFMT_HEADER_ONLY runtime/base/format.cpp)

file(GLOB_RECURSE kernel_headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} kernels/*.cuh)
add_custom_command(
  OUTPUT kernel_sources.cpp
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DSOURCES=${kernel_headers}"
          -DOUTPUT=kernel_sources.cpp -P ${PROJECT_SOURCE_DIR}/cmake/embed_sources.cmake
  DEPENDS ${kernel_headers} cmake/embed_sources.cmake
  VERBATIM)

# The rest of the library, as objects, so that tests can reach inside.
jitney_sources(core_sources
  runtime/compile runtime/cache runtime/jit kernels runtime/graph runtime/model runtime/kv_cache runtime/prewarm
  runtime/tune runtime/capi)
add_library(jitney_core OBJECT ${core_sources} kernel_sources.cpp)
target_compile_definitions(jitney_core PRIVATE JITNEY_VERSION_TEXT="${PROJECT_VERSION}")
target_link_libraries(jitney_core PUBLIC jitney_base)

# abidiff reads the ABI's types from the library's debug information.
jitney_sources(capi_sources runtime/capi)
jitney_compile_apart(-g ${capi_sources})

add_library(jitney SHARED)
add_library(jitney::jitney ALIAS jitney)
target_link_libraries(jitney PRIVATE jitney_core)
target_include_directories(jitney INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(jitney INTERFACE cxx_std_20)
set(export_map ${PROJECT_SOURCE_DIR}/runtime/capi/exports.map)
target_link_options(jitney PRIVATE LINKER:--version-script=${export_map} LINKER:-z,nodelete)
if(NOT JITNEY_SANITIZER)  # whose functions are in the program
  target_link_options(jitney PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(jitney PROPERTIES SOVERSION 0 LINK_DEPENDS ${export_map})

# A project that embeds jitney builds the tool only if it asks for the target jitney_cli.
# The tool starts no thread of its own, so TSan has no need of it either.
if(PROJECT_IS_TOP_LEVEL AND NOT JITNEY_SANITIZER STREQUAL thread)
  add_subdirectory(tools)
else()
  add_subdirectory(tools EXCLUDE_FROM_ALL)
endif()
include(cmake/install.cmake)

if(JITNEY_BUILD_PYTHON)
  add_subdirectory(runtime/python)
endif()

if(JITNEY_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
