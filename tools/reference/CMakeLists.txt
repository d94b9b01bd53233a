file(GLOB reference_sources CONFIGURE_DEPENDS *.cpp)
add_library(jitney_reference STATIC ${reference_sources})
target_link_libraries(jitney_reference PUBLIC jitney_base)
