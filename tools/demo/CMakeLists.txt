file(GLOB demo_sources CONFIGURE_DEPENDS *.cpp)
add_library(jitney_demo STATIC ${demo_sources})
target_link_libraries(jitney_demo PUBLIC jitney_reference)
