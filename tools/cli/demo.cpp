#include "tools/demo/demo.hpp"

#include <algorithm>
#include <memory>

#include "kernels/device/formats.cuh"
#include "runtime/base/error.hpp"
#include "runtime/cuda/device.hpp"
#include "runtime/cuda/resources.hpp"
#include "runtime/json/json.hpp"
#include "tools/cli/commands.hpp"

namespace jitney::cli {
namespace {

namespace cuda = core::cuda;
using core::Json;
using core::JsonNode;

// Enough for every kind of layer in today's models. More would only take longer to check.
constexpr int64_t kMaxLayers = 8;
constexpr int64_t kMaxRequests = 1'000'000;

struct Arguments {
  std::string model;
  std::string cache_dir;
  demo::Traffic traffic;
  int64_t batch = demo::Model{}.batch;
  int64_t context = 0;
  bool json = false;
};

demo::Model model_at(const std::string& path) {
  if (path.empty()) return {};
  const JsonNode sizes = JsonNode::parse(read_model(path), path);
  if (sizes.find("sparse_block_size")) sizes.reject("the demo selects tokens, and not blocks");
  if (sizes["row_bytes"].items()[0].integer() == kernels::kMlaRowBytesWithoutRope) {
    sizes.reject("the demo stores rows with RoPE, and this model's have none");
  }
  demo::Model model{
      .top_k = sizes["top_k"].integer(),
      .layout = sizes["layout"].text() == "dsv4" ? JITNEY_LAYOUT_DSV4 : JITNEY_LAYOUT_LINEAR,
      .scale_format =
          sizes["scale_format"].text() == "ue8m0" ? JITNEY_SCALE_UE8M0 : JITNEY_SCALE_FP32,
      .reuses_selection = {}};
  const std::vector<JsonNode> reuses = sizes["reuses_selection"].items();
  const std::vector<JsonNode> is_sparse = sizes["has_selection"].items();
  for (std::size_t layer = 0; layer < reuses.size() && model.layers() < kMaxLayers; ++layer) {
    if (is_sparse[layer].boolean()) model.reuses_selection.push_back(reuses[layer].boolean());
  }
  if (model.layers() == 0) sizes.reject("no layer has a selection, so the demo has nothing to run");
  return model;
}

void print_kernels(const JsonNode& statistics) {
  for (const JsonNode& kernel : statistics["kernels"].items()) {
    print("  {:<9}{:>8.2f} ms  {}\n", kernel["status"].text(), kernel["milliseconds"].number(),
          kernel["name"].text());
  }
  print("{} kernels compiled, {} loaded from the cache\n", statistics["compiled"].integer(),
        statistics["cached"].integer());
}

void print_summary(const demo::Summary& summary) {
  print(
      "{} requests of up to {} tokens ran from admission to release, and {} of them outgrew their "
      "slots\n",
      summary.requests, summary.longest_context, summary.grew_long);
  print("{} steps in batches of {} to {}, through {} graphs: {:.0f} us a step, hit rate {:.1f}%\n",
        summary.steps, summary.smallest_batch, summary.largest_batch, summary.graphs,
        summary.step_microseconds, 100 * summary.hit_rate);
  print("every stored row and index key matched the reference, as did {} selected rows\n",
        summary.rows_checked);
}

Json summary_json(const demo::Summary& summary) {
  return Json::object({{"requests", summary.requests},
                       {"steps", summary.steps},
                       {"largest_batch", summary.largest_batch},
                       {"longest_context", summary.longest_context},
                       {"graphs", summary.graphs},
                       {"rows_checked", summary.rows_checked},
                       {"hit_rate", summary.hit_rate},
                       {"step_microseconds", summary.step_microseconds}});
}

int run(const Arguments& arguments) {
  demo::Model model = model_at(arguments.model);
  model.batch = arguments.batch;
  if (arguments.context != 0) model.prompt_limit = arguments.context;
  expect_count("--requests", arguments.traffic.requests, kMaxRequests);
  expect_count("--tokens", arguments.traffic.longest_answer, demo::kMaxAnswerTokens);
  expect_count("--batch", model.batch, demo::kMaxBatch);
  expect_count("--context", model.longest_prompt(), demo::kMaxPromptTokens);
  Runtime runtime = open_runtime(arguments.cache_dir);
  const bool has_gpu = cuda::device_count() > 0;

  demo::Summary summary;
  if (has_gpu) {
    const cuda::ContextScope context(cuda::device(0));
    summary = demo::run(runtime, model, arguments.traffic, cuda::make_stream().get());
  } else {
    for (const JsonNode& kernel :
         JsonNode::parse(runtime.prewarm(demo::prewarm_request(model)), "report")["kernels"]
             .items()) {
      if (const auto error = kernel.find("error"))
        core::fail(JITNEY_ERROR_COMPILE, "{}", error->text());
    }
  }

  const JsonNode statistics = JsonNode::parse(runtime.statistics(), "statistics");
  if (arguments.json) {
    print("{}\n", Json::object({{"gpu", has_gpu ? Json(cuda::device(0).name) : Json()},
                                {"statistics", statistics},
                                {"run", has_gpu ? summary_json(summary) : Json()}})
                      .text());
    return kDone;
  }
  print("{}: {} layers, top-{} in at least {} slots, rows of {} bytes\n",
        has_gpu ? cuda::device(0).name : "sm_90", model.layers(), model.top_k, model.least_slots(),
        model.row_bytes());
  print_kernels(statistics);
  if (has_gpu) {
    print_summary(summary);
  } else {
    print("There is no GPU here, so the demo launched nothing. `jitney doctor` says why.\n");
  }
  return kDone;
}

}  // namespace

Command demo_command() {
  const auto given = std::make_shared<Arguments>();
  return {.name = "demo",
          .summary = "Serve requests through the executor, and check every result",
          .options = {{"--model", "A config.json, or its folder, to take the sizes from",
                       &given->model},
                      {"--requests", "How many requests to serve; default 18",
                       &given->traffic.requests},
                      {"--tokens", "The most tokens that a request decodes; default 32",
                       &given->traffic.longest_answer},
                      {"--batch", "The most requests at a time; default 8", &given->batch},
                      {"--context", "The tokens in the longest prompt; default 3 hot buffers",
                       &given->context},
                      cache_dir_option(given->cache_dir),
                      json_option(given->json)},
          .run = [given] { return run(*given); }};
}

}  // namespace jitney::cli
