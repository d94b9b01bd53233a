cmake_minimum_required(VERSION 3.22)
project(jitney_examples C CXX)

if(NOT TARGET jitney::jitney)  # it is there already after add_subdirectory(jitney)
  find_package(jitney 0.1 REQUIRED)
endif()

# jitney allocates no memory for its callers, so the examples take theirs from the CUDA runtime.
set(cuda_roots ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} /usr/local/cuda)
find_path(CUDART_INCLUDE_DIR cuda_runtime_api.h HINTS ${cuda_roots} PATH_SUFFIXES include REQUIRED)
find_library(CUDART_LIBRARY NAMES cudart libcudart.so.13 HINTS ${cuda_roots}
             PATH_SUFFIXES lib64 lib REQUIRED)

foreach(source IN ITEMS store_keys.c request_life.c own_kernel.cpp decode_steps.cpp)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_include_directories(${name} SYSTEM PRIVATE ${CUDART_INCLUDE_DIR})
  target_link_libraries(${name} PRIVATE jitney::jitney ${CUDART_LIBRARY})
endforeach()
