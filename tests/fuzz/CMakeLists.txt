# Each <name>_fuzzer.cpp is a libFuzzer target, with its first inputs in seeds/<name>.
file(GLOB fuzzers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_fuzzer.cpp)

if(NOT JITNEY_SANITIZER STREQUAL address)
  # Never built: this gives the linter their compile commands.
  add_library(jitney_fuzz OBJECT EXCLUDE_FROM_ALL fuzzer.cpp ${fuzzers})
  target_link_libraries(jitney_fuzz PRIVATE jitney_base)
  return()
endif()

# What -fsanitize=fuzzer-no-link stands for. Under that name Clang refuses the precompiled header.
set(coverage -fsanitize-coverage=inline-8bit-counters,pc-table,trace-cmp)
target_compile_options(jitney_base PRIVATE ${coverage})
target_compile_options(jitney_core PRIVATE ${coverage})

add_library(jitney_fuzz OBJECT fuzzer.cpp ../../tools/cli/sheet.cpp ../../tools/cli/size_file.cpp)
target_compile_options(jitney_fuzz PRIVATE ${coverage})
target_link_libraries(jitney_fuzz PUBLIC jitney_base)
add_custom_target(fuzzers)

foreach(source IN LISTS fuzzers)
  string(REPLACE _fuzzer.cpp "" name ${source})
  add_executable(${name}_fuzzer ${source})
  target_link_libraries(${name}_fuzzer PRIVATE jitney_fuzz jitney_core)
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name}_fuzzer)

  file(GLOB seeds CONFIGURE_DEPENDS seeds/${name}/*)
  list(JOIN seeds , seeds)
  add_test(NAME fuzz.${name}
    COMMAND ${name}_fuzzer -seed=1 -runs=3000 -timeout=120 -verbosity=0 -print_funcs=0
            -seed_inputs=${seeds})
endforeach()
