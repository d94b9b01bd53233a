#include <algorithm>
#include <cstdio>
#include <memory>
#include <optional>

#include <nlohmann/json.hpp>

#include "runtime/base/error.hpp"
#include "runtime/cuda/device.hpp"
#include "runtime/cuda/resources.hpp"
#include "tools/bench/sections.hpp"
#include "tools/cli/commands.hpp"

namespace jitney::cli {
namespace {

namespace cuda = core::cuda;
using core::formatted;

struct BenchOptions {
  std::vector<std::string> sections;
  std::string cache_dir;
  bool json = false;
};

std::string section_names() {
  return core::one_of(bench::kSections, [](const bench::Section& section) { return section.name; });
}

std::vector<bench::Section> choose_sections(const std::vector<std::string>& names) {
  if (names.empty()) return {bench::kSections.begin(), bench::kSections.end()};
  std::vector<bench::Section> chosen;
  for (const std::string& name : names) {
    const auto* section = std::ranges::find(bench::kSections, name, &bench::Section::name);
    if (section == bench::kSections.end())
      core::refuse("section: expected {}, got {}", section_names(), name);
    chosen.push_back(*section);
  }
  return chosen;
}

void run_section(const bench::Section& section, Runtime& runtime,
                 const std::function<void(const bench::Figure&)>& report) {
  std::optional<cuda::ContextScope> context;
  cuda::Stream stream;
  if (section.needs_gpu) {
    context.emplace(cuda::device(0));
    stream = cuda::make_stream();
  }
  section.run({runtime, stream.get(), report});
}

int run_bench(const BenchOptions& options) {
  const std::vector<bench::Section> sections = choose_sections(options.sections);
  const bool has_gpu = cuda::device_count() > 0;
  std::FILE* const table = options.json ? stderr : stdout;
  const auto print = [table](const std::string& line) {
    std::fputs((line + "\n").c_str(), table);
    std::fflush(table);
  };

  nlohmann::ordered_json result{
      {"gpu", nullptr}, {"figures", nlohmann::json::array()}, {"skipped", nlohmann::json::array()}};
  if (has_gpu) result["gpu"] = cuda::device(0).name;
  print(has_gpu ? cuda::device(0).name : "no GPU");

  Runtime runtime = open_runtime(options.cache_dir);
  for (const bench::Section& section : sections) {
    if (section.needs_gpu && !has_gpu) {
      print(formatted("\n{}: skipped, since it needs a GPU", section.name));
      result["skipped"].push_back(section.name);
      continue;
    }
    print(formatted("\n{}", section.name));
    run_section(section, runtime, [&](const bench::Figure& figure) {
      print(formatted("  {:<52}{:>9.2f} {:<6}{}", figure.name, figure.value, figure.unit,
                      figure.remark));
      result["figures"].push_back({{"section", section.name},
                                   {"name", figure.name},
                                   {"value", figure.value},
                                   {"unit", figure.unit},
                                   {"remark", figure.remark}});
    });
  }
  if (options.json) std::puts(result.dump(2).c_str());
  return kDone;
}

}  // namespace

Command bench_command() {
  auto options = std::make_shared<BenchOptions>();
  return {.name = "bench",
          .summary = "Measure the kernels and the runtime, beside this machine's ceilings",
          .options = {{"sections", "Only these: " + section_names(), &options->sections},
                      cache_dir_option(options->cache_dir),
                      json_option(options->json)},
          .run = [options] { return run_bench(*options); }};
}

}  // namespace jitney::cli
