#include "tools/cli/command.hpp"

#include <cstdio>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/json/json.hpp"

namespace jitney::cli {
namespace {

void print_warning(void* /*user_data*/, int32_t level, const char* message) {
  if (level == JITNEY_LOG_WARNING) std::fprintf(stderr, "jitney: warning: %s\n", message);
}

}  // namespace

void expect_count(const char* option, int64_t count, int64_t max) {
  if (count < 1 || count > max) core::refuse("{}: expected 1 to {}, got {}", option, max, count);
}

Option cache_dir_option(std::string& cache_dir) {
  return {"--cache-dir", "The cache; default JITNEY_CACHE_DIR, else ~/.cache/jitney", &cache_dir};
}

Option json_option(bool& json) {
  return {"--json", "Print the result as JSON", &json};
}

Runtime open_runtime(const std::string& cache_dir) {
  return Runtime({.cache_dir = cache_dir.c_str(), .log = print_warning});
}

std::string eviction_cause(Runtime& runtime) {
  const auto statistics = core::JsonNode::parse(runtime.cache_command("stats"), "report");
  return core::eviction_text(statistics["max_bytes"].integer());
}

}  // namespace jitney::cli
