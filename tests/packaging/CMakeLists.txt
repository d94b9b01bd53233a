# The examples are built here too, for the linter and for machines with a GPU and no compiler.
if(JITNEY_SANITIZER)
  return()
endif()
set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)  # they must compile as they stand
cmake_path(GET JITNEY_CUDA_INCLUDE_DIR PARENT_PATH CUDAToolkit_ROOT)
add_subdirectory(${PROJECT_SOURCE_DIR}/docs/examples examples)
