# Defines jitney_dependencies: the header-only libraries, and CUDA's headers.
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(JITNEY_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_path(JITNEY_CUDA_INCLUDE_DIR cudaTypedefs.h
  HINTS ENV CUDA_HOME PATHS /usr/local/cuda PATH_SUFFIXES include REQUIRED)

add_library(jitney_dependencies INTERFACE)
target_include_directories(jitney_dependencies SYSTEM INTERFACE
  ${JITNEY_CUDA_INCLUDE_DIR} ${JITNEY_XXHASH_INCLUDE_DIR})
target_link_libraries(jitney_dependencies INTERFACE
  fmt::fmt-header-only nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
