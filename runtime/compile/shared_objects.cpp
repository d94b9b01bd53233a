#include "runtime/compile/shared_objects.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <span>

#include "runtime/base/arithmetic.hpp"
#include "runtime/base/hash.hpp"
#include "runtime/os/file.hpp"

namespace jitney::core {
namespace {

constexpr std::size_t kMaxNoteBytes = 4096;

using Visitor = std::function<void(const dl_phdr_info&)>;

void for_each_loaded(Visitor visit) {
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* visitor) {
        (*static_cast<Visitor*>(visitor))(*library);
        return 0;
      },
      &visit);
}

// Zeros stand in for what `bytes` lacks.
template <class Struct>
Struct struct_from(std::string_view bytes) {
  Struct value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

// Fields are padded to 4 bytes, even in NVRTC 12.4, whose section claims 8.
std::string build_id_in(std::string_view notes) {
  while (notes.size() >= sizeof(Elf64_Nhdr)) {
    const auto note = struct_from<Elf64_Nhdr>(notes);
    const std::size_t value = sizeof note + round_up<std::size_t>(note.n_namesz, 4);
    if (value + note.n_descsz > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID) return std::string(notes.substr(value, note.n_descsz));
    notes.remove_prefix(std::min(notes.size(), value + round_up<std::size_t>(note.n_descsz, 4)));
  }
  return "";
}

std::string build_id_in_memory(const std::string& path) {
  std::string id;
  for_each_loaded([&](const dl_phdr_info& library) {
    if (library.dlpi_name != path) return;
    for (const Elf64_Phdr& segment : std::span(library.dlpi_phdr, library.dlpi_phnum)) {
      if (segment.p_type != PT_NOTE || !id.empty()) continue;
      const auto* notes = reinterpret_cast<const char*>(library.dlpi_addr + segment.p_vaddr);
      id = build_id_in({notes, segment.p_memsz});
    }
  });
  return id;
}

// The id in the notes that a table of segments, or of sections, points at.
template <class Row>
std::string build_id_through(const std::string& path, std::string_view table, uint32_t note_type,
                             uint32_t Row::* type, uint64_t Row::* offset, uint64_t Row::* size) {
  for (; table.size() >= sizeof(Row); table.remove_prefix(sizeof(Row))) {
    const auto row = struct_from<Row>(table);
    if (row.*type != note_type) continue;
    std::string id = build_id_in(peek_file(path, row.*offset, std::min(row.*size, kMaxNoteBytes)));
    if (!id.empty()) return id;
  }
  return "";
}

std::string build_id_in_file(const std::string& path) {
  const auto header = struct_from<Elf64_Ehdr>(peek_file(path, 0, sizeof(Elf64_Ehdr)));
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return "";
  const std::string segments = peek_file(path, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr));
  std::string id = build_id_through(path, segments, PT_NOTE, &Elf64_Phdr::p_type,
                                    &Elf64_Phdr::p_offset, &Elf64_Phdr::p_filesz);
  if (!id.empty()) return id;
  // In the wheel of NVRTC 12.4 the note has been moved, and only its section knows where to.
  const std::string sections = peek_file(path, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  id = build_id_through(path, sections, SHT_NOTE, &Elf64_Shdr::sh_type, &Elf64_Shdr::sh_offset,
                        &Elf64_Shdr::sh_size);
  // With no id at all, the sizes in the two tables still differ between builds.
  return id.empty() ? Digest::of(segments + sections).hex() : id;
}

const link_map& own_link_map() {
  Dl_info unused{};
  void* map = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_library), &unused, &map, RTLD_DL_LINKMAP);
  return *static_cast<const link_map*>(map);
}

}  // namespace

std::vector<std::string> loaded_libraries() {
  std::vector<std::string> paths;
  for_each_loaded([&](const dl_phdr_info& library) { paths.emplace_back(library.dlpi_name); });
  return paths;
}

std::string own_library() {
  const std::string name = own_link_map().l_name;  // empty for the program itself
  return real_path(name.empty() ? "/proc/self/exe" : name).value_or(name);
}

std::vector<std::string> loader_folders() {
  void* handle = const_cast<link_map*>(&own_link_map());  // which is what glibc's handles are
  Dl_serinfo size{};
  if (dlinfo(handle, RTLD_DI_SERINFOSIZE, &size) != 0) return {};
  std::vector<Dl_serinfo> storage(size.dls_size / sizeof size + 1, size);
  if (dlinfo(handle, RTLD_DI_SERINFO, storage.data()) != 0) return {};
  std::vector<std::string> folders;
  for (const Dl_serpath& path : std::span(&storage[0].dls_serpath[0], size.dls_cnt)) {
    folders.emplace_back(path.dls_name);
  }
  return folders;
}

// Every format of the cache has had the paths in it as C strings.
std::vector<std::string> libraries_in_loader_cache(const std::string& prefix) {
  const std::string cache = peek_file("/etc/ld.so.cache", 0, SIZE_MAX);
  std::vector<std::string> paths;
  for (std::size_t at = 0; (at = cache.find('/' + prefix, at)) != std::string::npos; ++at) {
    paths.emplace_back(&cache[cache.rfind('\0', at) + 1]);
  }
  return paths;
}

std::string build_id(const std::string& path) {
  const std::string id = build_id_in_memory(path);
  return id.empty() ? build_id_in_file(path) : id;
}

}  // namespace jitney::core
