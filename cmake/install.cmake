# Installs the library, its headers and the tool, with files for find_package and pkg-config.
# All paths are relative, so that the installed tree can move; a wheel holds the same tree.
include(CMakePackageConfigHelpers)

set(namelink "")
if(SKBUILD)
  set(namelink NAMELINK_SKIP)  # a wheel would store the link as a second copy
endif()
install(TARGETS jitney EXPORT jitney LIBRARY ${namelink}
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/jitney TYPE INCLUDE)

if(PROJECT_IS_TOP_LEVEL)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(jitney_cli PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
  install(TARGETS jitney_cli)
endif()

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/jitney)
install(EXPORT jitney NAMESPACE jitney:: FILE jitneyConfig.cmake DESTINATION ${config_dir})
write_basic_package_version_file(jitneyConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/jitneyConfigVersion.cmake DESTINATION ${config_dir})

file(RELATIVE_PATH pc_to_include
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(GENERATE OUTPUT jitney.pc CONTENT "\
libdir=\${pcfiledir}/..
includedir=\${pcfiledir}/${pc_to_include}

Name: jitney
Description: A JIT kernel runtime for LLM inference engines
Version: ${PROJECT_VERSION}
Cflags: -I\${includedir}
Libs: -L\${libdir} -l:$<TARGET_SONAME_FILE_NAME:jitney>
")
install(FILES ${PROJECT_BINARY_DIR}/jitney.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
