// `jitney prewarm`: a dry run finds what is missing, and child processes compile that.
#include <algorithm>
#include <array>
#include <cstdio>
#include <map>
#include <memory>

#include "runtime/base/error.hpp"
#include "runtime/cuda/target.hpp"
#include "runtime/json/json.hpp"
#include "runtime/os/file.hpp"
#include "runtime/os/stopwatch.hpp"
#include "tools/cli/child_processes.hpp"
#include "tools/cli/commands.hpp"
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

// The keys of a report's kernel that say what has become of it, rather than what it is.
constexpr std::array kOutcomeKeys{"arch", "status", "milliseconds", "path", "error"};

struct Item {
  [[nodiscard]] std::string status() const { return outcome["status"].text(); }

  [[nodiscard]] std::string line() const {
    std::string line =
        formatted("{} {} for {}", status(), kernel["name"].text(), outcome["arch"].text());
    if (const auto error = outcome.find("error")) return formatted("{}: {}", line, error->text());
    if (status() != "compiled") return line;
    return formatted("{} in {:.0f} ms", line, outcome["milliseconds"].number());
  }

  [[nodiscard]] Json::Members members_of_kernel() const {
    Json::Members members;
    for (const std::string& key : kernel.keys()) {
      if (std::ranges::count(kOutcomeKeys, key) == 0) members.emplace_back(key, kernel[key]);
    }
    return members;
  }

  /// Its parameters are filled into a user's entry already. A GPU's target stays unnamed, so that
  /// the library goes on heeding the driver.
  [[nodiscard]] std::string request() const {
    Json::Members members = members_of_kernel();
    std::erase_if(members, [&](const auto& member) {
      const std::string& key = member.first;
      return key == "name" || key == "device" || (key == "params" && !kernel.find("op"));
    });
    if (!kernel.find("device")) members.emplace_back("arch", kernel["arch"]);
    return Json::object({{"kernels", Json::object(members)}}).text();
  }

  [[nodiscard]] Json report() const {
    Json::Members members = members_of_kernel();
    for (const char* key : kOutcomeKeys) {
      if (const auto value = outcome.find(key)) members.emplace_back(key, *value);
    }
    return Json::object(members);
  }

  void fail(const std::string& reason) {
    const Json failure = Json::object({{"arch", outcome["arch"]},
                                       {"status", "failed"},
                                       {"milliseconds", outcome["milliseconds"]},
                                       {"error", reason}});
    outcome = JsonNode::parse(failure.text(), "report");
  }

  /// From the answer to request(): a report, with a kernel for each kind of GPU, or an error.
  void take_outcome(const JsonNode& answer) {
    if (const auto error = answer.find("error")) return fail(error->text());
    const std::optional<JsonNode> device = kernel.find("device");
    for (const JsonNode& candidate : answer["kernels"].items()) {
      if (!device || device->integer() == candidate["device"].integer()) outcome = candidate;
    }
  }

  JsonNode kernel;
  JsonNode outcome;
};

JsonNode survey(Runtime& runtime, const Arguments& arguments) {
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
  return JsonNode::parse(runtime.prewarm(Json::object(request).text()), "report");
}

// Returns the signal that stopped it, or 0.
int compile(Runtime& runtime, const std::vector<Item*>& missing, std::size_t jobs) {
  std::vector<std::vector<Item*>> tasks;  // several kinds of GPU share one request
  for (Item* item : missing) {
    if (tasks.empty() || tasks.back().front()->request() != item->request()) tasks.emplace_back();
    tasks.back().push_back(item);
  }
  const auto error_answer = [](const char* text) { return Json::object({{"error", text}}).text(); };
  Progress progress(missing.size());
  return run_in_processes(
      tasks.size(), jobs,
      [&](std::size_t index) {
        try {
          return JsonNode::parse(runtime.prewarm(tasks[index].front()->request()), "report").dump();
        } catch (const Error& error) {
          return error_answer(error.what());
        }
      },
      [&](std::size_t index, const std::optional<std::string>& line) {
        const char* death = "the compiler crashed or was killed; if memory ran out, lower -j";
        const JsonNode answer = JsonNode::parse(line.value_or(error_answer(death)), "report");
        for (Item* item : tasks[index]) {
          item->take_outcome(answer);
          progress.step(item->line(), item->status() == "failed");
        }
      });
}

// A child sees only its own kernel, and not that storing it evicted another.
void fail_the_evicted(Runtime& runtime, std::vector<Item>& items) {
  std::vector<Item*> evicted;
  for (Item& item : items) {
    const std::optional<JsonNode> path = item.outcome.find("path");
    // Eviction leaves the folder. Without one, the path is no UTF-8 and JSON has spoilt it.
    if (path && !core::is_file(path->text()) && core::is_folder(core::folder_of(path->text()))) {
      evicted.push_back(&item);
    }
  }
  if (evicted.empty()) return;
  const std::string cause = eviction_cause(runtime);
  for (Item* item : evicted) item->fail("it was " + cause);
  std::fprintf(stderr, "jitney: %zu of the kernels were %s\n", evicted.size(), cause.c_str());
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
  const JsonNode plan = survey(runtime, arguments);
  std::vector<Item> items;
  for (const JsonNode& kernel : plan["kernels"].items()) items.push_back({kernel, kernel});
  std::vector<Item*> missing;
  for (Item& item : items) {
    const std::string status = item.status();
    if (status == "missing" && !arguments.dry_run) {
      missing.push_back(&item);
    } else if (status != "cached") {
      std::fprintf(stderr, "%s\n", item.line().c_str());
    }
  }
  const int signal = compile(runtime, missing, plan["jobs"].integer());
  if (!missing.empty()) fail_the_evicted(runtime, items);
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
                                {"jobs", plan["jobs"]},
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
                  {"-j,--jobs",
                   "Compiles at a time; default JITNEY_COMPILE_THREADS, else one for each core",
                   &given->jobs},
                  {"--dry-run", "Compile nothing, and fail if a kernel is missing",
                   &given->dry_run},
                  cache_dir_option(given->cache_dir),
                  json_option(given->json)},
      .run = [given] { return run(*given); }};
}

}  // namespace jitney::cli
