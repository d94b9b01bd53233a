// Lets requests come and go, so that the batch size keeps changing and request numbers are reused.
#include "tools/demo/demo.hpp"

#include <numeric>

#include "runtime/base/arithmetic.hpp"
#include "runtime/json/json.hpp"
#include "tools/demo/checker.hpp"
#include "tools/demo/engine.hpp"
#include "tools/reference/timing.hpp"
#include "tools/reference/workload.hpp"

namespace jitney::demo {
namespace {

class Server {
 public:
  Server(Runtime& runtime, const Model& model, const Traffic& traffic, jitney_stream stream)
      : model_(model),
        traffic_(traffic),
        stream_(stream),
        corpus_(model, {stream}),
        engine_(runtime, model, corpus_, std::min(traffic.requests, model.batch), stream),
        checker_(runtime, model, corpus_, engine_.cache(), stream) {}

  Summary serve() {
    while (summary_.requests < traffic_.requests || !batch_.empty()) {
      if (batch_.empty() || random_.one_in(2)) admit_group();
      decode();
      release_finished();
    }
    summary_.hit_rate = hit_rate();
    summary_.graphs = core::JsonNode::parse(engine_.statistics(), "statistics")["graphs"].integer();
    summary_.steps = std::ssize(step_times_);
    summary_.step_microseconds = reference::median(step_times_);
    summary_.rows_checked = checker_.rows_checked();
    return summary_;
  }

 private:
  [[nodiscard]] double hit_rate() const {
    const jitney_kv_cache_state& state = engine_.cache().status();
    const int64_t groups = engine_.cache().info().group_count;
    const double hits = std::accumulate(state.hits, state.hits + groups, 0.0);
    const double misses = std::accumulate(state.misses, state.misses + groups, 0.0);
    return misses > 0 ? hits / (hits + misses) : 1;
  }

  // In turn: a prompt that is about to outgrow the fewest slots, one that already has, and a short
  // one.
  int64_t prompt_length(int64_t number) {
    const int64_t slots = model_.least_slots();
    const int64_t longest = model_.longest_prompt();
    if (number % 3 == 0) return slots - random_.between(0, traffic_.longest_answer / 4);
    if (number % 3 == 2) return random_.between(1, model_.top_k);
    return number == 1 ? longest : random_.between(std::min(slots + 1, longest), longest);
  }

  // Groups grow with the batch, so that any batch fills in about as many steps.
  void admit_group() {
    const int64_t size =
        std::min({core::ceil_div<int64_t>(model_.batch, 8), traffic_.requests - summary_.requests,
                  engine_.cache().status().free_requests});
    for (int64_t i = 0; i < size; ++i) admit();
  }

  void admit() {
    const int64_t length =
        std::clamp<int64_t>(prompt_length(summary_.requests), 1, model_.longest_prompt());
    Request& request = batch_.emplace_back(Request{
        .length = length,
        .final_length =
            length + random_.between(traffic_.longest_answer / 2 + 1, traffic_.longest_answer),
        .text = summary_.requests++,
        .selected = std::vector<int32_t>(model_.layers() * model_.top_k, -1)});
    request.number = engine_.admit(request);
    checker_.check_stored(request);
  }

  void decode() {
    for (Request& request : batch_) {
      ++request.length;
      summary_.longest_context = std::max(summary_.longest_context, request.length);
      for (int64_t layer = 0; layer < model_.layers(); ++layer) {
        const std::span selection =
            std::span(request.selected).subspan(layer * model_.top_k, model_.top_k);
        reference::drift(random_, selection, request.length, model_.top_k / 5);
      }
    }
    summary_.smallest_batch = std::min(summary_.smallest_batch, std::ssize(batch_));
    summary_.largest_batch = std::max(summary_.largest_batch, std::ssize(batch_));

    const jitney_tensor* selected_rows = nullptr;
    step_times_.push_back(reference::host_microseconds([&] {
      selected_rows = &engine_.decode(batch_);
      core::cuda::driver().StreamSynchronize(stream_);
    }));
    checker_.after_decode(batch_, *selected_rows);
  }

  void release_finished() {
    const auto finished = [](const Request& request) {
      return request.length == request.final_length;
    };
    for (const Request& request : batch_) {
      if (!finished(request)) continue;
      checker_.check_stored(request);  // nothing may have written over it
      if (request.length > engine_.cache().status().slots[request.number]) ++summary_.grew_long;
      engine_.release(request);
    }
    std::erase_if(batch_, finished);
  }

  const Model& model_;
  Traffic traffic_;
  jitney_stream stream_;
  Corpus corpus_;
  Engine engine_;
  Checker checker_;

  reference::Random random_{7};
  std::vector<Request> batch_;
  std::vector<double> step_times_;
  Summary summary_;
};

}  // namespace

Summary run(Runtime& runtime, const Model& model, const Traffic& traffic, jitney_stream stream) {
  return Server(runtime, model, traffic, stream).serve();
}

std::string prewarm_request(const Model& model) {
  std::vector<core::Json> kernels = Engine::kernels(model);
  kernels.push_back(Checker::kernel());
  return core::Json::object({{"kernels", core::Json::list(kernels)}, {"arch", "sm_90"}}).text();
}

}  // namespace jitney::demo
