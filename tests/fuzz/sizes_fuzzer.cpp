#include "runtime/base/format.hpp"
#include "tests/fuzz/fuzzer.hpp"
#include "tools/cli/size_file.hpp"

namespace jitney::fuzz {

void check(std::string_view input) {
  const cli::Histogram histogram = cli::parse_sizes(input, "input");
  std::string table = "size,count\n";
  for (const auto& [size, steps] : histogram) {
    require(size >= 0 && steps > 0, "no size is negative, and each was seen");
    table += core::formatted("{},{}\n", size, steps);
  }
  require(never_refused([&] { return cli::parse_sizes(table, "table"); }) == histogram,
          "a plain table of the result reads the same");
}

}  // namespace jitney::fuzz
