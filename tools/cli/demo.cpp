#include "tools/demo/demo.hpp"

#include <algorithm>
#include <cstdio>
#include <memory>

#include "runtime/base/error.hpp"
#include "runtime/base/json.hpp"
#include "runtime/cuda/device.hpp"
#include "runtime/cuda/resources.hpp"
#include "tools/cli/commands.hpp"

namespace jitney::cli {
namespace {

namespace cuda = core::cuda;
using core::formatted;
using core::Json;
using core::JsonNode;

// Enough for every kind of layer in today's models. More would only take longer to check.
constexpr int64_t kMaxLayers = 8;

struct DemoOptions {
  std::string model;
  std::string cache_dir;
  demo::Traffic traffic;
  bool json = false;
};

demo::Model model_at(const std::string& path) {
  if (path.empty()) return {};
  const JsonNode sizes = JsonNode::parse(read_model(path), path);
  demo::Model model{
      .top_k = sizes["top_k"].integer(),
      .layout = sizes["layout"].text() == "dsv4" ? JITNEY_LAYOUT_DSV4 : JITNEY_LAYOUT_LINEAR,
      .scale_format =
          sizes["scale_format"].text() == "ue8m0" ? JITNEY_SCALE_UE8M0 : JITNEY_SCALE_FP32,
      .reuses_selection = {}};
  for (const JsonNode& reuses : sizes["reuses_selection"].items()) {
    if (model.layers() < kMaxLayers) model.reuses_selection.push_back(reuses.boolean());
  }
  return model;
}

// The kernels that the demo would launch on an sm_90.
std::string prewarm_request(const demo::Model& model) {
  const bool dsv4 = model.layout == JITNEY_LAYOUT_DSV4;
  const Json scale_format = model.scale_format == JITNEY_SCALE_UE8M0 ? "ue8m0" : "fp32";
  const Json::Members rows{{"item_size_bytes", model.kv().row_bytes()},
                           {"layout", dsv4 ? "dsv4" : "linear"}};
  Json::Members load = rows;
  load.insert(load.end(), {{"top_k", model.top_k}, {"hot_buffer_size", model.slots()}});

  std::vector<Json> kernels;
  const auto add = [&](const char* op, const Json::Members& params = {}) {
    kernels.push_back(Json::object({{"op", op}, {"params", Json::object(params)}}));
  };
  add("stage");
  add("store_index_k",
      {{"dtype", "bf16"}, {"index_dtype", "int64"}, {"scale_format", scale_format}});
  add("store_mla_fp8", {{"row_format", dsv4 ? "dsv4" : scale_format}});
  add("hisparse_load", load);
  if (std::ranges::count(model.reuses_selection, true) > 0) add("hisparse_copy", rows);
  add("hisparse_transfer", rows);
  add("hisparse_reset");
  add("gather_index_k");
  return Json::object({{"kernels", Json::list(kernels)}, {"arch", "sm_90"}}).text();
}

void say(const std::string& line) {
  std::puts(line.c_str());
}

void print_kernels(const JsonNode& statistics) {
  for (const JsonNode& kernel : statistics["kernels"].items()) {
    say(formatted("  {:<9}{:>8.2f} ms  {}", kernel["status"].text(),
                  kernel["milliseconds"].number(), kernel["name"].text()));
  }
  say(formatted("{} kernels compiled, {} loaded from the cache", statistics["compiled"].integer(),
                statistics["cached"].integer()));
}

void print_summary(const demo::Summary& summary) {
  say(formatted("{} requests ran from admission to release, and {} of them outgrew their buffer",
                summary.requests, summary.grew_long));
  say(formatted(
      "{} steps in batches of {} to {}, through {} graphs: {:.0f} us a step, hit rate {:.1f}%",
      summary.steps, summary.smallest_batch, summary.largest_batch, summary.graphs,
      summary.step_microseconds, 100 * summary.hit_rate));
  say(formatted("every result matched the reference, and {} selected rows the host's copy",
                summary.rows_checked));
}

Json summary_json(const demo::Summary& summary) {
  return Json::object({{"requests", summary.requests},
                       {"steps", summary.steps},
                       {"graphs", summary.graphs},
                       {"rows_checked", summary.rows_checked},
                       {"hit_rate", summary.hit_rate},
                       {"step_microseconds", summary.step_microseconds}});
}

int run_demo(const DemoOptions& options) {
  const auto [requests, longest_answer] = options.traffic;
  if (requests < 1) core::refuse("--requests: expected at least 1, got {}", requests);
  if (longest_answer < 1 || longest_answer > demo::kMaxAnswerTokens) {
    core::refuse("--tokens: expected 1 to {}, got {}", demo::kMaxAnswerTokens, longest_answer);
  }
  const demo::Model model = model_at(options.model);
  Runtime runtime = open_runtime(options.cache_dir);
  const bool has_gpu = cuda::device_count() > 0;

  demo::Summary summary;
  if (has_gpu) {
    const cuda::ContextScope context(cuda::device(0));
    summary = demo::run(runtime, model, options.traffic, cuda::make_stream().get());
  } else {
    for (const JsonNode& kernel :
         JsonNode::parse(runtime.prewarm(prewarm_request(model)), "report")["kernels"].items()) {
      if (const auto error = kernel.find("error"))
        core::fail(JITNEY_ERROR_COMPILE, "{}", error->text());
    }
  }

  const JsonNode statistics = JsonNode::parse(runtime.statistics(), "statistics");
  if (options.json) {
    say(Json::object({{"gpu", has_gpu ? Json(cuda::device(0).name) : Json()},
                      {"statistics", statistics},
                      {"run", has_gpu ? summary_json(summary) : Json()}})
            .text());
    return kDone;
  }
  say(formatted("{}: {} layers, top-{} in {} slots, rows of {} bytes",
                has_gpu ? cuda::device(0).name : "sm_90", model.layers(), model.top_k,
                model.slots(), model.kv().row_bytes()));
  print_kernels(statistics);
  if (has_gpu) {
    print_summary(summary);
  } else {
    say("There is no GPU here, so the demo launched nothing. `jitney doctor` says why.");
  }
  return kDone;
}

}  // namespace

Command demo_command() {
  auto options = std::make_shared<DemoOptions>();
  return {.name = "demo",
          .summary = "Serve requests through the executor, and check every result",
          .options = {{"--model", "A config.json, or its folder, to take the sizes from",
                       &options->model},
                      {"--requests", "How many requests to serve", &options->traffic.requests},
                      {"--tokens", "The most tokens that a request decodes",
                       &options->traffic.longest_answer},
                      cache_dir_option(options->cache_dir),
                      json_option(options->json)},
          .run = [options] { return run_demo(*options); }};
}

}  // namespace jitney::cli
