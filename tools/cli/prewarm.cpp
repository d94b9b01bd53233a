// `jitney prewarm`: jitney_prewarm() in child processes, with a progress bar and Ctrl-C.
#include <csignal>
#include <cstdio>
#include <memory>
#include <optional>

#include "runtime/base/error.hpp"
#include "runtime/cuda/target.hpp"
#include "runtime/json/json.hpp"
#include "runtime/os/file.hpp"
#include "runtime/os/stopwatch.hpp"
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

std::string request_of(const Arguments& arguments) {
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
                              {"dry_run", arguments.dry_run},
                              {"processes", true}};
  return Json::object(request).text();
}

std::string line_of(const JsonNode& kernel) {
  const std::string status = kernel["status"].text();
  std::string line =
      formatted("{} {} for {}", status, core::printable(kernel["name"].text(), /*one_line=*/true),
                kernel["arch"].text());
  if (const auto error = kernel.find("error"))
    return formatted("{}: {}", line, core::printable(error->text()));
  if (status != "compiled") return line;
  return formatted("{} in {:.0f} ms", line, kernel["milliseconds"].number());
}

volatile std::sig_atomic_t received_signal = 0;

void on_interruption(void (*handler)(int)) {
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, handler);
}

// Signals are caught only while kernels compile, so that they still end a wait for a piped
// manifest.
std::string compile(Runtime& runtime, const std::string& request) {
  std::optional<Progress> progress;
  int64_t failures_shown = 0;
  std::string report =
      runtime.prewarm(request, [&](std::size_t /*done*/, std::size_t total, std::string_view json) {
        if (!progress) {
          on_interruption([](int signal) { received_signal = signal; });
          progress.emplace(total);
        }
        if (const JsonNode kernel = JsonNode::parse(json, "report"); kernel.is_object()) {
          const bool failed = kernel["status"].text() == "failed";
          failures_shown += failed ? 1 : 0;
          progress->step(line_of(kernel), failed);
        }
        return received_signal == 0;
      });
  if (!progress) return report;
  progress.reset();
  on_interruption(SIG_DFL);

  // Only eviction fails a kernel after its turn.
  const int64_t evicted = JsonNode::parse(report, "report")["failed"].integer() - failures_shown;
  if (evicted > 0) {
    std::fprintf(stderr, "jitney: %ld of the kernels were %s\n", evicted,
                 eviction_cause(runtime).c_str());
  }
  if (received_signal != 0)
    std::fputs("jitney: interrupted; the finished kernels are kept\n", stderr);
  return report;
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
  const std::string request = request_of(arguments);
  const std::string text = arguments.dry_run ? runtime.prewarm(request) : compile(runtime, request);
  const JsonNode report = JsonNode::parse(text, "report");
  if (arguments.dry_run) {
    for (const JsonNode& kernel : report["kernels"].items()) {
      if (kernel["status"].text() != "cached")
        std::fprintf(stderr, "%s\n", line_of(kernel).c_str());
    }
  }

  const auto count = [&](const char* status) { return report[status].integer(); };
  if (arguments.json) {
    print("{}\n", text);
  } else {
    print("{} compiled, {} cached, {} failed{} in {:.2f} s\n", count("compiled"), count("cached"),
          count("failed"), count("missing") > 0 ? formatted(", {} missing", count("missing")) : "",
          stopwatch.milliseconds() / 1000);
  }
  if (received_signal != 0) return kEndedBySignal + received_signal;
  return count("failed") + count("missing") == 0 ? kDone : kFailed;
}

}  // namespace

Command prewarm_command() {
  const auto given = std::make_shared<Arguments>();
  return {.name = "prewarm",
          .summary = "Compile kernels into the cache; needs no GPU",
          .options =
              {{"manifests", "JSON files that list kernels", &given->manifests},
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
                "Compiles at a time; default JITNEY_COMPILE_THREADS, or as cores and memory allow",
                &given->jobs},
               {"--dry-run", "Compile nothing, and fail if a kernel is missing", &given->dry_run},
               cache_dir_option(given->cache_dir),
               json_option(given->json)},
          .run = [given] { return run(*given); }};
}

}  // namespace jitney::cli
