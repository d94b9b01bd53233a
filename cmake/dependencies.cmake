# Defines jitney_dependencies: the header-only libraries, and CUDA's headers.
include(${CMAKE_CURRENT_LIST_DIR}/cuda.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/download.cmake)
find_package(Threads REQUIRED)

add_library(jitney_dependencies INTERFACE)
target_include_directories(jitney_dependencies SYSTEM INTERFACE
  ${JITNEY_CUDA_INCLUDE_DIR} ${JITNEY_NVTX_INCLUDE_DIR})
target_link_libraries(jitney_dependencies INTERFACE Threads::Threads ${CMAKE_DL_LIBS})

jitney_use_headers(jitney_dependencies NAME fmt HEADER fmt/core.h ADVICE libfmt-dev
  URL https://github.com/fmtlib/fmt/archive/refs/tags/10.2.1.tar.gz
  SHA256 1250e4cc58bf06ee631567523f48848dc4596133e163f02615c97f78bab6c811)
jitney_use_headers(jitney_dependencies NAME xxhash HEADER xxhash.h ADVICE libxxhash-dev
  URL https://github.com/Cyan4973/xxHash/archive/refs/tags/v0.8.2.tar.gz
  SHA256 baee0c6afd4f03165de7a4e67988d16f0f2b257b51d0e3cb91909302a26a79c4)
jitney_use_headers(jitney_dependencies NAME nlohmann_json HEADER nlohmann/json.hpp
  ADVICE nlohmann-json3-dev
  URL https://github.com/nlohmann/json/releases/download/v3.11.3/json.tar.xz
  SHA256 d6c65aca6b1ed68e7a182f4757257b107ae403032760ed6ef121c9d55e81757d)
jitney_use_headers(jitney_dependencies NAME cli11 HEADER CLI/CLI.hpp ADVICE libcli11-dev
  URL https://github.com/CLIUtils/CLI11/archive/refs/tags/v2.4.2.tar.gz
  SHA256 f2d893a65c3b1324c50d4e682c0cdc021dd0477ae2c048544f39eed6654b699a)

if(JITNEY_BUILD_TESTS)
  find_package(GTest CONFIG QUIET)
  if(NOT TARGET GTest::gmock)
    set(INSTALL_GTEST OFF)
    jitney_download(googletest
      https://github.com/google/googletest/archive/refs/tags/v1.14.0.tar.gz
      8ad598c73ad796e0d8280b082cebd82a630d73e73cd3c70057938a6501bba5d7
      "libgtest-dev and libgmock-dev")
  endif()
endif()
