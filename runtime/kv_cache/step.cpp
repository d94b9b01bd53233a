#include "runtime/kv_cache/step.hpp"

#include <algorithm>
#include <bit>
#include <span>

#include "kernels/hisparse_load/load_batch.hpp"
#include "runtime/base/arithmetic.hpp"
#include "runtime/cuda/relaxed_scope.hpp"

namespace jitney::core::kv {
namespace {

constexpr int64_t kMostRows = 1 << 20;
constexpr jitney_dtype kBool{JITNEY_DTYPE_BOOL, 8, 1};

Locations from_token(Locations all, int64_t token) {
  return {all.rows + token, all.keys + token};
}

// They would stay unwritten.
void expect_no_rows(const jitney_tensor* rows) {
  if (rows != nullptr)
    refuse_argument("rows",
                    "expected none, as the layer has those of the selection that it reuses");
}

void expect_success(int32_t result, std::string_view callback) {
  if (result != 0) fail(JITNEY_ERROR_CALLBACK, "{} returned {}", callback, result);
}

}  // namespace

Step::Step(const Backend& backend)
    : backend_(backend),
      geometry_(backend.geometry),
      swap_in_(backend),
      progress_(geometry_.layers.size()) {
  memories_.emplace_front(geometry_, std::min(geometry_.max_requests, geometry_.seats()));
}

void Step::begin(const jitney_kv_step_args& args, CUstream stream) {
  const auto requests = backend_.tensor<const void>("requests", args.requests, {kInt32, kInt64});
  const auto lengths = backend_.tensor<const void>("lengths", args.lengths, {kInt32, kInt64});
  BeginParams params{.ledger = backend_.memory.ledger(),
                     .requests = indices_of(requests, 0),
                     .lengths = indices_of(lengths, 0),
                     .compressed = geometry_.compressed};
  expect_same_length(lengths, requests);
  params.batch = static_cast<int32_t>(checked("len(requests)", requests.size(0), 0, kMostRows));
  if (args.num_real_reqs != nullptr) {
    params.real_requests =
        scalar_of({"num_real_reqs",
                   backend_.tensor<const int32_t>("num_real_reqs", args.num_real_reqs, {kInt32})});
  }
  open_ &= !captured_;  // that capture may be over, and its events with it
  abandon(stream);
  raise_faults(backend_.device, stream);

  const StepMemory& memory = memory_for(params.batch);
  params.rows = memory.rows;
  params.locations = memory.locations;
  captured_ = cuda::is_capturing(stream);
  if (!captured_) cuda::driver().StreamWaitEvent(stream, closed_.get(), 0);
  backend_.launch(backend_.kernels.begin, {.block = {kThreads}, .shared_bytes = sizeof(Spills)},
                  params, stream);
  open_ = true;
  batch_ = params.batch;
  for (Progress& layer : progress_) {
    for (Coverage* coverage : {&layer.rows, &layer.keys, &layer.loaded, &layer.unawaited})
      coverage->clear();
    layer.masked = true;
  }
  swap_in_.begin(memory, batch_, args.no_side_stream == 0);
  backend_.meet({memory.rows, static_cast<std::size_t>(batch_)}, stream);
}

void Step::store(const jitney_kv_part* given_part, const jitney_kv_tokens& given, CUstream stream) {
  const Span part = part_of(given_part);
  if (given.where != nullptr && geometry_.queries > 1)
    refuse_argument("where", "expected none with drafts, whose slots move with the length");
  const Tokens tokens = backend_.tokens_of(given);
  if (tokens.count != part.size() * geometry_.queries) {
    refuse_argument("k_nope", "expected {} rows, one for each new token, got {}",
                    part.size() * geometry_.queries, tokens.count);
  }
  const Locations to = given.where != nullptr ? mask(given.where, part, stream)
                                              : from_token(memories_.front().locations,
                                                           part.first * geometry_.queries);
  const Memory& memory = backend_.memory;
  backend_.store_rows(tokens, memory.pool(memory.rows_of(Side::device, tokens.layer)), to.rows,
                      geometry_.device_pages() * kPageRows, stream);
  Progress& progress = progress_[tokens.layer];
  progress.rows.add(part);
  progress.masked &= given.where != nullptr;
  if (given.index_key == nullptr) return;
  backend_.store_keys(tokens, 0, to.keys, stream);
  progress.keys.add(part);
}

void Step::locations(const jitney_tensor* rows, const jitney_tensor* keys, CUstream stream) {
  const Span all = part_of(nullptr);
  const int64_t tokens = batch_ * geometry_.queries;
  const auto output = [&](std::string_view name, const jitney_tensor* view) -> int64_t* {
    if (view == nullptr) return nullptr;
    const auto tensor = backend_.tensor<int64_t>(name, view, {kInt64});
    locations_of(tensor, tokens);
    if (!tensor.dense_from(0)) tensor.refuse("a stride of 1");
    return tensor.data<int64_t>();
  };
  if (keys != nullptr && geometry_.key_pools == 0)
    refuse_argument("index_keys", "expected none, as the cache keeps none");
  locate({.from = memories_.front().locations,
          .to = {output("rows", rows), output("index_keys", keys)},
          .tokens = static_cast<int32_t>(tokens)},
         stream);
  for (Progress& layer : progress_) {
    if (keys != nullptr) layer.keys.add(all);
    if (rows == nullptr) continue;
    layer.rows.add(all);
    layer.masked &= geometry_.compressed;
  }
}

void Step::load(const jitney_kv_part* given_part, const jitney_kv_load_args& args,
                CUstream stream) {
  const Span part = part_of(given_part);
  start_given(part, args, false, stream);
  wait_for(geometry_.position_of(args.layer), part, stream);
}

void Step::start_load(const jitney_kv_part* given_part, const jitney_kv_load_args& args,
                      CUstream stream) {
  start_given(part_of(given_part), args, true, stream);
}

void Step::wait(const jitney_kv_part* given_part, int64_t number, CUstream stream) {
  wait_for(geometry_.position_of(number), part_of(given_part), stream);
}

void Step::attend(const jitney_kv_attend_args& args, CUstream stream) {
  const Span all = part_of(nullptr);
  const int layer = geometry_.position_of(args.layer);
  if (args.attend == nullptr) refuse_argument("attend", "expected a function, got none");
  checked("parts", args.parts, 0, kMostRows);
  expect_stored(layer, all);
  const int64_t parts = !geometry_.selects(layer) ? 1
                        : args.parts != 0         ? args.parts
                                                  : swap_in_.best_parts();
  const auto for_each_part = [&](auto visit) {
    const int64_t size = ceil_div(batch_, parts);
    for (int64_t first = 0; first < batch_; first += size)
      visit(Span{first, std::min(first + size, batch_)});
  };

  if (geometry_.selects(layer)) {
    if (args.select == nullptr) refuse_argument("select", "expected a function, got none");
    const auto rows = selections_of<int32_t>("rows", args.rows, all);
    for_each_part([&](Span part) {
      const jitney_tensor* tokens = nullptr;
      expect_success(args.select(args.user_data, {part.first, part.size()}, &tokens), "select");
      Load load{.part = part,
                .tokens = selections_of<const int32_t>("tokens", tokens, part),
                .results = rows,
                .deferred = part.size() < batch_};
      load.results.data += part.first * rows.request_stride;
      start(layer, load, stream);
    });
  } else {
    expect_no_rows(args.rows);
  }
  for_each_part([&](Span part) {
    wait_for(layer, part, stream);
    expect_success(args.attend(args.user_data, {part.first, part.size()}), "attend");
  });
}

void Step::end(CUstream stream) {
  const Span all = part_of(nullptr);
  bool complete = true;
  for (int layer = 0; layer < geometry_.layer_count(); ++layer) complete &= is_stored(layer, all);
  if (!complete) return close(Ending::incomplete, stream);

  for (int layer = 0; layer < geometry_.layer_count(); ++layer) {
    if (progress_[layer].unawaited.empty()) continue;
    close(Ending::abandoned, stream);  // the later layers' tokens may be wrong too
    fail(JITNEY_ERROR_STATE,
         "layer {} has not waited for all its rows, so the step is abandoned: call load or wait "
         "before each layer's attention",
         geometry_.layers[layer].number);
  }
  close(Ending::complete, stream);
}

// A step whose capture has failed or ended has nothing on the GPU to close.
void Step::abandon(CUstream stream) {
  if (open_ && captured_ == cuda::is_capturing(stream)) close(Ending::abandoned, stream);
  open_ = false;
}

Span Step::part_of(const jitney_kv_part* given) const {
  if (!open_) fail(JITNEY_ERROR_STATE, "no step is open");
  if (given == nullptr) return {0, batch_};
  checked("part.first", given->first, 0, batch_);
  return {given->first,
          given->first + checked("part.count", given->count, 0, batch_ - given->first)};
}

bool Step::is_stored(int layer, Span part) const {
  return progress_[layer].rows.covers(part) &&
         (geometry_.layers[layer].key_pool < 0 || progress_[layer].keys.covers(part));
}

void Step::expect_stored(int layer, Span part) const {
  if (is_stored(layer, part)) return;
  fail(JITNEY_ERROR_STATE, "layer {} has not stored this step's {}: store them first",
       geometry_.layers[layer].number,
       progress_[layer].rows.covers(part) ? "index keys" : "tokens");
}

template <class T>
kernels::Selections<T> Step::selections_of(std::string_view name, const jitney_tensor* view,
                                           Span part) const {
  const TensorOf<T> tensor = backend_.tensor<T>(name, view, {kInt32});
  const BatchShape shape{part.size(), geometry_.queries, geometry_.top_k};
  const bool has_axes = tensor.rank() == 3 ? tensor.size(1) == shape.queries
                                           : tensor.rank() == 2 && shape.queries == 1;
  if (!has_axes || tensor.size(0) != shape.requests ||
      tensor.size(tensor.rank() - 1) != shape.top_k) {
    tensor.refuse(shape.queries == 1 ? formatted("the shape [{}, {}]", shape.requests, shape.top_k)
                                     : formatted("the shape [{}, {}, {}]", shape.requests,
                                                 shape.queries, shape.top_k));
  }
  return core::selections_of(tensor, shape);
}

// A graph's bucket may have more rows than there can be requests.
const StepMemory& Step::memory_for(int64_t batch) {
  if (batch > memories_.front().batch) {
    const cuda::RelaxedScope relaxed(backend_.device);
    memories_.emplace_front(geometry_, std::bit_ceil<uint64_t>(batch));
  }
  return memories_.front();
}

Locations Step::mask(const jitney_tensor* where, Span part, CUstream stream) const {
  const auto flags = backend_.tensor<const uint8_t>("where", where, {kBool});
  locations_of(flags, part.size());
  const StepMemory& memory = memories_.front();
  const Locations masked = from_token(memory.masked, part.first);
  locate({.rows = memory.rows + part.first,
          .where = vector_of(flags, 0),
          .from = from_token(memory.locations, part.first),
          .to = masked,
          .tokens = static_cast<int32_t>(part.size())},
         stream);
  return masked;
}

void Step::locate(LocateParams params, CUstream stream) const {
  backend_.launch(
      backend_.kernels.locate,
      {.grid = {blocks_for(params.tokens, kFewThreads, "requests")}, .block = {kFewThreads}},
      params, stream);
}

void Step::start_given(Span part, const jitney_kv_load_args& args, bool deferred, CUstream stream) {
  const int layer = geometry_.position_of(args.layer);
  if (geometry_.selects(layer) != (args.tokens != nullptr)) {
    refuse_argument(
        "tokens", "for layer {}, expected {}", args.layer,
        geometry_.selects(layer) ? "its selection, got none" : "none, as it reuses a selection");
  }
  if (!geometry_.selects(layer)) return expect_no_rows(args.rows);
  const Load load{.part = part,
                  .tokens = selections_of<const int32_t>("tokens", args.tokens, part),
                  .results = selections_of<int32_t>("rows", args.rows, part),
                  .deferred = deferred};
  if (!deferred) expect_stored(layer, part);
  start(layer, load, stream);
}

void Step::start(int layer, Load load, CUstream stream) {
  load.group = geometry_.layers[layer].group;
  load.masked = progress_[layer].masked;
  if (load.part.size() == 0) return;
  swap_in_.start(load, stream);
  progress_[layer].loaded.add(load.part);
  for (Progress& member : std::span(progress_).subspan(layer, geometry_.groups[load.group].layers))
    member.unawaited.add(load.part);
}

void Step::wait_for(int layer, Span part, CUstream stream) {
  const int first = geometry_.groups[geometry_.layers[layer].group].first;
  if (!progress_[first].loaded.covers(part)) {
    const int64_t number = geometry_.layers[layer].number;
    if (first == layer)
      fail(JITNEY_ERROR_STATE, "layer {} has started no load of these rows", number);
    fail(JITNEY_ERROR_STATE, "layer {} reuses the selection of layer {}: load that first", number,
         geometry_.layers[first].number);
  }
  expect_stored(layer, part);
  swap_in_.wait(layer, part, stream);
  progress_[layer].unawaited.remove(part);
}

void Step::close(Ending ending, CUstream stream) {
  const Memory& memory = backend_.memory;
  const bool backs_up = ending == Ending::complete && backend_.writes_host();
  const EndParams params{.ledger = memory.ledger(),
                         .rows = memories_.front().rows,
                         .locations = memories_.front().locations.rows,
                         .device_pools = memory.pools_on_gpu(memory.rows_of(Side::device)),
                         .host_pools = memory.pools_on_gpu(memory.rows_of(Side::host)),
                         .batch = static_cast<int32_t>(batch_),
                         .layers = backs_up ? geometry_.layer_count() : 0,
                         .ending = ending,
                         .masked = std::ranges::all_of(progress_, &Progress::masked),
                         .counters = memory.at<kernels::LoadCounters>(&DeviceOffsets::counters),
                         .counters_on_host = memory.reported_counters(),
                         .lengths_on_host = memory.reported_lengths()};
  const unsigned blocks = backend_.looping_blocks(batch_ * geometry_.queries * params.layers,
                                                  kFewThreads / kernels::kWarpSize);
  open_ = false;
  swap_in_.join(stream, ending == Ending::complete);
  backend_.launch(backend_.kernels.end,
                  {.grid = {blocks}, .block = {kFewThreads}, .shared_bytes = sizeof(uint32_t)},
                  params, stream);
  if (!captured_) cuda::driver().EventRecord(closed_.get(), stream);
}

}  // namespace jitney::core::kv
