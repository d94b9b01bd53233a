# The jitney command, and the references that it shares with the tests.
add_subdirectory(reference)
add_subdirectory(bench)
add_subdirectory(demo)
add_subdirectory(cli)
