// `jitney prewarm`: a dry run finds what is missing, and child processes compile that.
#include <algorithm>
#include <cstdio>
#include <map>
#include <memory>

#include "runtime/base/error.hpp"
#include "runtime/base/file.hpp"
#include "runtime/base/json.hpp"
#include "runtime/base/process.hpp"
#include "runtime/base/stopwatch.hpp"
#include "runtime/base/target.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/process_pool.hpp"
#include "tools/cli/progress.hpp"

namespace jitney::cli {
namespace {

using core::formatted;
using core::Json;
using core::JsonNode;

struct Arguments {
  std::vector<std::string> manifests;
  std::string model;
  std::vector<std::string> arch;
  std::vector<int64_t> hot_buffer_sizes;
  std::vector<int64_t> page_sizes;
  std::vector<int64_t> queries;
  std::string cache_dir;
  int64_t jobs = 0;
  bool dry_run = false;
  bool json = false;
};

// One kernel of the report: what it is, and what has become of it.
struct Item {
  [[nodiscard]] std::string status() const { return outcome["status"].text(); }

  [[nodiscard]] std::string line() const {
    std::string line =
        formatted("{} {} for {}", status(), kernel["name"].text(), kernel["arch"].text());
    if (const auto error = outcome.find("error")) return formatted("{}: {}", line, error->text());
    if (status() != "compiled") return line;
    return formatted("{} in {:.0f} ms", line, outcome["milliseconds"].number());
  }

  [[nodiscard]] Json::Members members_of_kernel() const {
    Json::Members members;
    for (const std::string& key : kernel.keys()) {
      if (key != "status" && key != "milliseconds" && key != "error") {
        members.emplace_back(key, kernel[key]);
      }
    }
    return members;
  }

  /// Its parameters are filled into a user's entry already.
  [[nodiscard]] Json manifest_item() const {
    Json::Members members = members_of_kernel();
    std::erase_if(members, [&](const auto& member) {
      return member.first == "name" || (member.first == "params" && !kernel.find("op"));
    });
    return Json::object(members);
  }

  [[nodiscard]] Json report() const {
    Json::Members members = members_of_kernel();
    for (const char* key : {"status", "milliseconds", "error"}) {
      if (const auto value = outcome.find(key)) members.emplace_back(key, *value);
    }
    return Json::object(members);
  }

  JsonNode kernel;
  JsonNode outcome;
};

std::vector<JsonNode> kernels_in_report(Runtime& runtime, const Json::Members& request) {
  return JsonNode::parse(runtime.prewarm(Json::object(request).text()), "report")["kernels"]
      .items();
}

std::vector<Item> survey(Runtime& runtime, const Arguments& arguments) {
  if (arguments.manifests.empty() && arguments.model.empty()) {
    core::refuse("prewarm: expected a manifest or --model CONFIG");
  }
  const Json::Members request{{"manifests", Json::list_of(arguments.manifests)},
                              {"model", arguments.model.empty() ? Json() : Json(arguments.model)},
                              {"arch", Json::list_of(arguments.arch)},
                              {"hot_buffer_sizes", Json::list_of(arguments.hot_buffer_sizes)},
                              {"page_sizes", Json::list_of(arguments.page_sizes)},
                              {"queries", Json::list_of(arguments.queries)},
                              {"jobs", arguments.jobs},
                              {"dry_run", true}};
  std::vector<Item> items;
  for (const JsonNode& kernel : kernels_in_report(runtime, request)) {
    items.push_back({kernel, kernel});
  }
  return items;
}

std::string failure(const std::string& reason) {
  return Json::object({{"status", "failed"}, {"milliseconds", 0}, {"error", reason}}).text();
}

// Returns the signal that stopped it, or 0.
int compile(Runtime& runtime, const std::vector<Item*>& missing, std::size_t jobs) {
  Progress progress(missing.size());
  return run_in_processes(
      missing.size(), jobs,
      [&](std::size_t index) {
        try {
          return kernels_in_report(runtime, {{"kernels", missing[index]->manifest_item()}})
              .front()
              .dump();
        } catch (const Error& error) {
          return failure(error.what());
        }
      },
      [&](std::size_t index, const std::optional<std::string>& line) {
        Item& item = *missing[index];
        item.outcome = JsonNode::parse(
            line ? *line
                 : failure("the compiler crashed or was killed; if memory ran out, lower -j"),
            "report");
        progress.step(item.line(), item.status() == "failed");
      });
}

// An unquoted `--arch $TORCH_CUDA_ARCH_LIST` leaves all but its first target among the manifests.
void gather_stray_targets(Arguments& arguments) {
  std::erase_if(arguments.manifests, [&](const std::string& word) {
    const bool stray = !arguments.arch.empty() && core::Target::parse(word) && !core::is_file(word);
    if (stray) arguments.arch.push_back(word);
    return stray;
  });
}

int run(Arguments arguments) {
  gather_stray_targets(arguments);
  const core::Stopwatch stopwatch;
  Runtime runtime = open_runtime(arguments.cache_dir);
  std::vector<Item> items = survey(runtime, arguments);
  std::vector<Item*> missing;
  for (Item& item : items) {
    const std::string status = item.status();
    if (status == "missing" && !arguments.dry_run) {
      missing.push_back(&item);
    } else if (status != "cached") {
      std::fprintf(stderr, "%s\n", item.line().c_str());
    }
  }
  const int signal =
      compile(runtime, missing, arguments.jobs > 0 ? arguments.jobs : core::usable_cores());
  if (signal != 0) std::fputs("jitney: interrupted; the finished kernels are kept\n", stderr);

  std::map<std::string, std::size_t> counts;
  for (const Item& item : items) ++counts[item.status()];
  if (arguments.json) {
    std::vector<Json> kernels;
    kernels.reserve(items.size());
    for (const Item& item : items) kernels.push_back(item.report());
    print("{}\n", Json::object({{"compiled", counts["compiled"]},
                                {"cached", counts["cached"]},
                                {"failed", counts["failed"]},
                                {"missing", counts["missing"]},
                                {"kernels", Json::lines(kernels)}})
                      .text());
  } else {
    print("{} compiled, {} cached, {} failed{} in {:.2f} s\n", counts["compiled"], counts["cached"],
          counts["failed"],
          counts["missing"] > 0 ? formatted(", {} missing", counts["missing"]) : "",
          stopwatch.milliseconds() / 1000);
  }
  if (signal != 0) return kEndedBySignal + signal;
  return counts["failed"] + counts["missing"] == 0 ? kDone : kFailed;
}

}  // namespace

Command prewarm_command() {
  const auto given = std::make_shared<Arguments>();
  return {
      .name = "prewarm",
      .summary = "Compile kernels into the cache; needs no GPU",
      .options = {{"manifests", "JSON files that list kernels", &given->manifests},
                  {"--model", "A config.json or its folder: all kernels that the model needs",
                   &given->model},
                  {"--arch", "Targets, such as sm_90 or \"8.0;9.0a\"; default the GPUs here",
                   &given->arch},
                  {"--hot-buffer-size", "With --model; default twice its top-k, 4096 and 6144",
                   &given->hot_buffer_sizes},
                  {"--page-size", "With --model; default 64", &given->page_sizes},
                  {"--queries", "With --model: queries in a request, for speculation; default 1",
                   &given->queries},
                  {"-j,--jobs", "Compiles at a time; default one for each core", &given->jobs},
                  {"--dry-run", "Compile nothing, and fail if a kernel is missing",
                   &given->dry_run},
                  cache_dir_option(given->cache_dir),
                  json_option(given->json)},
      .run = [given] { return run(*given); }};
}

}  // namespace jitney::cli
