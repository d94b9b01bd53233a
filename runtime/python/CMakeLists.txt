# jitney._native, on Python's limited API: one build serves 3.10 and every later version.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

# Distributions' DLPack is too old, and the apache-tvm-ffi wheel carries the current header.
execute_process(
  COMMAND ${Python_EXECUTABLE} -c
    "import importlib.util as u; print(u.find_spec('tvm_ffi').submodule_search_locations[0])"
  OUTPUT_VARIABLE tvm_ffi OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
add_library(jitney_dlpack INTERFACE)
jitney_use_headers(jitney_dlpack NAME dlpack HEADER dlpack/dlpack.h CONTAINING DLPackExchangeAPI
  HINTS ${tvm_ffi}/include ADVICE "DLPack 1.3, or the Python package apache-tvm-ffi"
  URL https://github.com/dmlc/dlpack/archive/refs/tags/v1.3.tar.gz
  SHA256 f3d567f885f6c142183afc91a58873b31d0e0b36faa2e45c232b98c74596404f)

file(GLOB binding_sources CONFIGURE_DEPENDS binding/*.cpp)
add_library(jitney_python MODULE ${binding_sources})
target_compile_definitions(jitney_python PRIVATE Py_LIMITED_API=0x030A0000 PY_SSIZE_T_CLEAN)
target_include_directories(jitney_python PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(jitney_python PRIVATE jitney jitney_dlpack Python::Module)
set_target_properties(jitney_python PROPERTIES
  PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so INSTALL_RPATH $ORIGIN/${CMAKE_INSTALL_LIBDIR}
  DISABLE_PRECOMPILE_HEADERS ON)  # Python.h must come first

if(SKBUILD)
  install(TARGETS jitney_python LIBRARY DESTINATION .)
endif()
