# Sets JITNEY_CUDA_INCLUDE_DIR and JITNEY_NVRTC_LIBRARY, both from one toolkit, or else from NVIDIA's
# wheels. FindCUDAToolkit needs nvcc, and can pair one toolkit's headers with another's NVRTC.
set(JITNEY_CUDA_ROOT "" CACHE PATH "The CUDA toolkit to build with; empty to search for one")

# Takes the toolkit at `root` if it has the driver's headers and NVRTC, of CUDA 12.4 or later.
function(jitney_try_cuda root)
  set(version "")
  foreach(prefix IN ITEMS ${root} ${root}/targets/${CMAKE_SYSTEM_PROCESSOR}-linux)
    if(NOT version AND EXISTS ${prefix}/include/cudaTypedefs.h AND EXISTS ${prefix}/include/nvrtc.h)
      set(headers ${prefix}/include)
      file(STRINGS ${headers}/cuda.h version REGEX "^#define CUDA_VERSION ")
      string(REGEX MATCH "[0-9]+" version "${version}")
    endif()
  endforeach()
  if(NOT version GREATER_EQUAL 12040)
    return()
  endif()
  math(EXPR major "${version} / 1000")
  foreach(folder IN ITEMS lib64 lib lib/${CMAKE_LIBRARY_ARCHITECTURE})
    if(EXISTS ${root}/${folder}/libnvrtc.so.${major})
      set(JITNEY_CUDA_INCLUDE_DIR ${headers} PARENT_SCOPE)
      set(JITNEY_NVRTC_LIBRARY ${root}/${folder}/libnvrtc.so.${major} PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

function(jitney_install_cuda_wheels folder parts lacking)
  set(wheels "cuda-toolkit[${parts}]==13.0.2")
  message(STATUS "jitney: no ${lacking}; installing ${wheels} in ${folder}")
  find_program(JITNEY_PIP_PYTHON python3)
  # Renamed once complete, so that an interrupted download is not taken for a toolkit.
  file(REMOVE_RECURSE ${folder} ${folder}.part)
  execute_process(
    COMMAND ${JITNEY_PIP_PYTHON} -m pip install --quiet --target ${folder}.part "${wheels}"
    RESULT_VARIABLE result ERROR_VARIABLE log)
  if(NOT result EQUAL 0)
    message(FATAL_ERROR "Found no ${lacking}, and pip could not install ${wheels}: ${log}\n"
      "Install python3-pip; or NVIDIA's packages cuda-cudart-dev-13-0, cuda-nvrtc-dev-13-0 and "
      "cuda-nvtx-13-0; or name a toolkit with -DJITNEY_CUDA_ROOT=<folder>.")
  endif()
  file(RENAME ${folder}.part/nvidia ${folder})
  file(REMOVE_RECURSE ${folder}.part)
endfunction()

unset(JITNEY_CUDA_INCLUDE_DIR CACHE)
if(JITNEY_CUDA_ROOT)
  jitney_try_cuda(${JITNEY_CUDA_ROOT})
  if(NOT JITNEY_NVRTC_LIBRARY)
    message(FATAL_ERROR "JITNEY_CUDA_ROOT: expected include/cuda.h, include/nvrtc.h and "
      "lib/libnvrtc.so.* of CUDA 12.4 or later in ${JITNEY_CUDA_ROOT}")
  endif()
else()
  find_program(nvcc nvcc NO_CACHE)
  set(nvcc_root "")
  if(nvcc)
    cmake_path(GET nvcc PARENT_PATH nvcc_root)
    cmake_path(GET nvcc_root PARENT_PATH nvcc_root)
  endif()
  # pip puts the build's requirements, NVIDIA's wheels among them, on the prefix path.
  set(wheel_roots ${PROJECT_BINARY_DIR} ${CMAKE_PREFIX_PATH})
  list(TRANSFORM wheel_roots APPEND /nvidia/cu13)
  foreach(root IN ITEMS ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH} ${nvcc_root}
                        /usr/local/cuda $ENV{CONDA_PREFIX} /usr ${wheel_roots})
    if(NOT JITNEY_NVRTC_LIBRARY)
      jitney_try_cuda(${root})
    endif()
  endforeach()
  if(NOT JITNEY_NVRTC_LIBRARY)
    # nvidia/ beside bin/ and lib/ is one of the places where the library looks.
    jitney_install_cuda_wheels(${PROJECT_BINARY_DIR}/nvidia cudart,crt,cccl,nvrtc,nvtx
      "CUDA toolkit of 12.4 or later")
    jitney_try_cuda(${PROJECT_BINARY_DIR}/nvidia/cu13)
  endif()
endif()
message(STATUS "jitney: CUDA headers in ${JITNEY_CUDA_INCLUDE_DIR}, NVRTC ${JITNEY_NVRTC_LIBRARY}")

# NVTX is only headers, of any release. A toolkit that was installed in parts may lack them.
set(nvtx_hints ${PROJECT_BINARY_DIR}/nvtx ${CMAKE_PREFIX_PATH})
find_path(JITNEY_NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h HINTS ${JITNEY_CUDA_INCLUDE_DIR} ${nvtx_hints}
  PATH_SUFFIXES cu13/include nvidia/cu13/include NO_DEFAULT_PATH)
if(NOT JITNEY_NVTX_INCLUDE_DIR)
  jitney_install_cuda_wheels(${PROJECT_BINARY_DIR}/nvtx nvtx "headers of NVTX")
  set(JITNEY_NVTX_INCLUDE_DIR ${PROJECT_BINARY_DIR}/nvtx/cu13/include)
endif()

# So that what runs from the build tree finds this NVRTC, wherever the toolkit is.
cmake_path(GET JITNEY_NVRTC_LIBRARY PARENT_PATH nvrtc_folder)
list(APPEND CMAKE_BUILD_RPATH ${nvrtc_folder})
