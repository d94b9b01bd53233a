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
  -Wno-deprecated-declarations)  # which libstdc++ 12's own stable_sort uses
add_link_options(-fsanitize=${sanitizers} -fuse-ld=lld)
# The emulator finds kernels by their symbols, and Clang hides one with a hidden template argument.
set(CMAKE_CXX_VISIBILITY_PRESET default)

# Some tests read and write many megabytes of JSON, which unoptimised takes minutes.
jitney_compile_apart(-O1 runtime/json/json.cpp)
