// The host compiler reads headers that no scan of the source foresees, but says afterwards which.
// So an entry lists their names, and holds for as long as the files of those names are the same:
//
//   later_fields = the digest of the user's files, then each name on a line, then the signatures
//   toolchain    = both compilers, that digest, and the digest of the toolkit's and the system's
#include <algorithm>
#include <set>

#include "runtime/base/text.hpp"
#include "runtime/compile/nvcc.hpp"
#include "runtime/jit/route.hpp"
#include "runtime/os/file.hpp"

namespace jitney::core {
namespace {

using Texts = std::vector<std::string>;

// The path from the deepest of the folders that holds it.
std::string name_under(const Texts& folders, const std::string& path) {
  std::string shortest = path;
  for (std::string_view folder : folders) {
    while (folder.ends_with('/')) folder.remove_suffix(1);
    if (!path.starts_with(folder) || path[folder.size()] != '/') continue;
    const std::string name = path.substr(path.find_first_not_of('/', folder.size()));
    if (name.size() < shortest.size()) shortest = name;
  }
  return shortest;
}

// Those whose headers count as the toolchain's.
Texts system_folders(const Program& program, const Nvcc& nvcc) {
  Texts folders = nvcc.further_paths(program);
  folders.insert(folders.end(), nvcc.include_paths.begin(), nvcc.include_paths.end());
  return folders;
}

// Each is as #include takes it, or "./name" beside the source, or else an absolute path.
std::string names_of(const Texts& files, const Request& request, const Nvcc& nvcc) {
  const Program& program = request.program;
  Texts folders = program.include_paths;
  for (const std::string& folder : system_folders(program, nvcc)) {
    folders.insert(folders.end(), {folder, real_path(folder).value_or(folder)});
  }
  // A header that was absent, as __has_include may have found, must stay so.
  std::set<std::string> names = request.sources->headers().unresolved;
  for (const std::string& file : files) {
    if (file == program.path) continue;
    const std::string included = name_under(folders, file);
    const std::string beside = name_under({folder_of(program.path)}, file);
    names.insert(beside.size() < included.size() ? "./" + beside : included);
  }
  return joined({names.begin(), names.end()}, "\n");
}

// A name counts in every folder, so a new file that hides another changes the digest too.
Digest digest_of_files(std::string_view names, const Texts& folders, const std::string& beside) {
  Digest digest;
  for (const std::string& name : split(names, "\n")) {
    const bool is_searched_for = !name.starts_with("./") && !name.starts_with('/');
    for (const std::string& folder : is_searched_for ? folders : Texts{beside}) {
      const std::string path = absolute_path(name, folder);
      if (is_file(path)) digest.add({name, peek_file(path, 0, kMaxSourceBytes)});
    }
  }
  return digest;
}

Digest users_files(const Program& program, std::string_view names) {
  return digest_of_files(names, program.include_paths, folder_of(program.path));
}

std::string_view listed_names(std::string_view later_fields) {
  return later_fields.substr(later_fields.find('\n') + 1);
}

class NvccRoute : public Route {
 public:
  NvccRoute(const Request& request, Nvcc nvcc) : request_(request), nvcc_(std::move(nvcc)) {}

  [[nodiscard]] std::string absence() const override { return nvcc_.problem; }
  const Release& open() override { return nvcc_.release; }
  [[nodiscard]] Digest toolchain() const override { return nvcc_.identity; }
  [[nodiscard]] std::string missing_headers() const override { return ""; }

  [[nodiscard]] std::vector<EntryKey> keys(Target target, const DiskCache& cache) const override {
    std::vector<EntryKey> keys = cache.keys_of(request_.fingerprint);
    std::erase_if(keys, [&](const EntryKey& key) { return key.target != target; });
    return keys;
  }

  [[nodiscard]] bool would_make(const Entry& entry) const override {
    Digest question = nvcc_.identity;
    question.add({entry.later_fields});
    return has_the_files_of(request_, entry) &&
           entry.key.toolchain == request_.sources->read_once(
                                      question, [&] { return toolchain_of(entry.later_fields); });
  }

  [[nodiscard]] Product compile(Target target) const override {
    Nvcc::Result result = nvcc_.compile(request_.program, target);
    const std::string names = names_of(result.files_read, request_, nvcc_);
    const std::string later_fields = users_files(request_.program, names).hex() + '\n' + names +
                                     signatures_field(result.compilation.signatures);
    const Digest toolchain = toolchain_of(later_fields);

    KernelSpec unread = request_.spec;  // nvcc reads the source's own file too
    unread.snapshot = nullptr;
    const bool outdated = Request(unread, request_.wanted).fingerprint != request_.fingerprint ||
                          result.has_changed();
    return {std::move(result.compilation), toolchain, later_fields, outdated};
  }

 private:
  [[nodiscard]] Digest toolchain_of(std::string_view later_fields) const {
    const Texts folders = system_folders(request_.program, nvcc_);
    Digest toolchain = nvcc_.identity;
    toolchain.add(
        {later_fields, digest_of_files(listed_names(later_fields), folders, kMemoryFolder).hex()});
    return toolchain;
  }

  const Request& request_;
  Nvcc nvcc_;
};

}  // namespace

std::unique_ptr<Route> nvcc_route(const Request& request, const Nvcc& nvcc) {
  return std::make_unique<NvccRoute>(request, nvcc);
}

bool has_the_files_of(const Request& request, const Entry& entry) {
  if (request.program.compiler != CompilerKind::nvcc) return true;
  const std::string_view names = listed_names(entry.later_fields);
  const Digest now = request.sources->read_once(
      Digest::of(names), [&] { return users_files(request.program, names); });
  return entry.later_fields.starts_with(now.hex());
}

}  // namespace jitney::core
