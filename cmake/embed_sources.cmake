# Run with -P: writes OUTPUT, a C++ file that holds the files in SOURCES (relative to ROOT) as text.
set(entries "")
foreach(path IN LISTS SOURCES)
  file(READ "${ROOT}/${path}" text)
  string(APPEND entries "    {\"${path}\", R\"embedded(${text})embedded\"},\n")
endforeach()

file(WRITE "${OUTPUT}" "#include \"kernels/host/catalog.hpp\"

namespace jitney::core {

constexpr EmbeddedFile kFiles[] = {
${entries}};

std::span<const EmbeddedFile> kernel_sources() { return kFiles; }

}  // namespace jitney::core
")
