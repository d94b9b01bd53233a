#include <algorithm>
#include <cstdio>
#include <memory>
#include <optional>

#include "runtime/base/error.hpp"
#include "runtime/cuda/device.hpp"
#include "runtime/cuda/resources.hpp"
#include "runtime/json/json.hpp"
#include "tools/bench/sections.hpp"
#include "tools/cli/commands.hpp"

namespace jitney::cli {
namespace {

namespace cuda = core::cuda;
using core::formatted;
using core::Json;

struct Arguments {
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

int run(const Arguments& arguments) {
  const std::vector<bench::Section> sections = choose_sections(arguments.sections);
  const bool has_gpu = cuda::device_count() > 0;
  std::FILE* const table = arguments.json ? stderr : stdout;
  const auto show = [table](const std::string& line) {
    std::fputs((line + "\n").c_str(), table);
    std::fflush(table);
  };

  std::vector<Json> figures;
  std::vector<Json> skipped;
  show(has_gpu ? cuda::device(0).name : "no GPU");

  Runtime runtime = open_runtime(arguments.cache_dir);
  for (const bench::Section& section : sections) {
    if (section.needs_gpu && !has_gpu) {
      show(formatted("\n{}: skipped, since it needs a GPU", section.name));
      skipped.emplace_back(section.name);
      continue;
    }
    show(formatted("\n{}", section.name));
    run_section(section, runtime, [&](const bench::Figure& figure) {
      show(formatted("  {:<52}{:>9.2f} {:<6}{}", figure.name, figure.value, figure.unit,
                     figure.remark));
      figures.push_back(Json::object({{"section", section.name},
                                      {"name", figure.name},
                                      {"value", figure.value},
                                      {"unit", figure.unit},
                                      {"remark", figure.remark}}));
    });
  }
  if (arguments.json) {
    print("{}\n", Json::object({{"gpu", has_gpu ? Json(cuda::device(0).name) : Json()},
                                {"figures", Json::lines(figures)},
                                {"skipped", Json::list(skipped)}})
                      .text());
  }
  return kDone;
}

}  // namespace

Command bench_command() {
  const auto given = std::make_shared<Arguments>();
  return {.name = "bench",
          .summary = "Measure the runtime's calls, graphs and start-up on this machine",
          .options = {{"sections", "Only these: " + section_names(), &given->sections},
                      cache_dir_option(given->cache_dir),
                      json_option(given->json)},
          .run = [given] { return run(*given); }};
}

}  // namespace jitney::cli
