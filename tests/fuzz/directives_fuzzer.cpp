#include <algorithm>

#include "runtime/base/text.hpp"
#include "runtime/compile/directives.hpp"
#include "tests/fuzz/fuzzer.hpp"

namespace jitney::fuzz {
namespace {

bool finds_the_header(const std::string& text) {
  return std::ranges::count(core::scan_directives(text).includes, "header.h",
                            &core::IncludeName::name) > 0;
}

}  // namespace

void check(std::string_view input) {
  const core::Directives found = core::scan_directives(input);
  std::size_t bytes = 0;
  for (const core::IncludeName& include : found.includes) bytes += include.name.size();
  for (const std::string& name : found.macro_names) bytes += name.size();
  // A character can be in a name in quotes, in one in brackets, and in a bare one.
  require(bytes <= 3 * input.size(), "the names take no more room than the text");

  // A header that is missed would be missing from the key, and stale code would run.
  const std::string text(core::without_bom(input));
  require(finds_the_header("#include <header.h>\n" + text), "nothing hides an earlier include");
  const bool spans_lines = text.find_first_of("*R\\") != std::string::npos;
  require(spans_lines || finds_the_header(text + "\n#include <header.h>\n"),
          "only a comment, a raw string or a splice hides a later include");
}

}  // namespace jitney::fuzz
