#include "runtime/compile/snapshot.hpp"

#include "runtime/base/text.hpp"
#include "runtime/os/process.hpp"

namespace jitney::core {
namespace {

// So that a manifest's "k<int,4>" prewarms a caller's "k< int, 4 >".
std::string without_optional_spaces(const std::string& entry) {
  if (entry.find_first_of("'\"") != std::string::npos) return entry;
  std::string compact;
  for (const std::string& part : split(entry, " ")) {
    const bool would_merge = !compact.empty() && compact.back() != ',' && part.front() != ',' &&
                             is_word_character(compact.back()) == is_word_character(part.front());
    compact += would_merge ? ' ' + part : part;
  }
  return compact;
}

}  // namespace

SourceSnapshot::SourceSnapshot(const Program& program)
    : code_(program.code),
      headers_(scan_headers(program)),
      in_options_(headers_in_options(program.options, headers_)) {}

bool SourceSnapshot::covers(const Program& program) const {
  return headers_in_options(program.options, headers_) == in_options_;
}

Digest SourceSnapshot::fingerprint(const Program& variant) const {
  Digest digest;
  for (const std::string& entry : variant.entries) digest.add({without_optional_spaces(entry)});
  digest.add({variant.code});
  if (variant.compiler == CompilerKind::nvcc) digest.add({"compiler", "nvcc"});
  for (const std::string& option : variant.options) digest.add({"option", option});
  for (const auto& [name, text] : variant.headers) digest.add({"header", name, text});
  digest.add_hashed(headers_.parts);
  return digest;
}

Digest SourceSnapshot::read_once(const Digest& question,
                                 const std::function<Digest()>& read) const {
  return remembered(answers_, question, read);
}

Digest SourceSnapshot::beside_toolkit(const Program& variant,
                                      const std::vector<std::string>& toolkit_paths) const {
  return read_once(Digest::of(joined(toolkit_paths, ":")), [&] {
    Digest digest;
    digest.add_hashed(scan_beside_toolkit(variant, headers_, toolkit_paths).parts);
    return digest;
  });
}

}  // namespace jitney::core
