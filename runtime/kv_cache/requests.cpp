#include "runtime/kv_cache/requests.hpp"

#include <algorithm>
#include <atomic>

#include "runtime/kv_cache/table_writer.hpp"

namespace jitney::core::kv {
namespace {

int32_t narrow(int64_t tokens) {
  return static_cast<int32_t>(tokens);
}

}  // namespace

Requests::Requests(const Backend& backend, CUstream stream)
    : backend_(backend),
      geometry_(backend.geometry),
      numbers_(geometry_.max_requests),
      requests_(geometry_.max_requests),
      host_(geometry_, geometry_.host_extents, "host pool"),
      keys_(geometry_, geometry_.key_extents, "pool of index keys"),
      slots_(backend) {
  if (geometry_.key_pools == 0) return;
  TableWriter writer(backend, stream);
  writer.write(backend.memory.ledger().key_pages.data,
               (geometry_.max_requests + 1) * geometry_.block_table_width(),
               geometry_.key_pages() - 1);
  writer.flush();
}

int32_t Requests::admit(int64_t prompt_length, int64_t max_length, CUstream stream) {
  checked("prompt_length", prompt_length, 0, geometry_.max_length);
  const int64_t room = checked("max_length", or_default(max_length, geometry_.max_length),
                               std::max<int64_t>(prompt_length, 1), geometry_.max_length);
  expect_number();
  expect_seat();
  expect_extents(geometry_.extents_for(room));

  const int32_t number = numbers_.take();
  Request& request =
      requests_[number].emplace(Request{.number = number, .earlier_events = events_});
  ++running_;
  grow(request, room, stream);
  begin_prompt(request, Event::admit, {0, prompt_length}, stream);
  return number;
}

void Requests::reserve(int64_t number, int64_t max_length, CUstream stream) {
  Request& request = running(number);
  grow(request, checked("max_length", max_length, 1, geometry_.max_length), stream);
  share_slots(stream);
}

void Requests::extend(int64_t number, int64_t length, int64_t new_length, CUstream stream) {
  Request& request = ready(number);
  checked("length", length, request.sealed, request.room);
  grow(request, checked("new_length", new_length, length, geometry_.max_length), stream);
  begin_prompt(request, Event::extend, {length, new_length}, stream);
}

void Requests::truncate(int64_t number, int64_t length, CUstream stream) {
  Request& request = running(number);
  checked("length", length, 0, request.prompt ? request.prompt->tokens.first : request.room);
  host_.expect_free(host_.shared_from(request.number, length));
  keys_.expect_free(keys_.shared_from(request.number, length));

  request.sealed = length;
  request.prompt.reset();
  settle({.event = Event::truncate, .request = request.number, .length = narrow(length)}, stream);
  const Transfers transfer = transfers(request, stream);
  transfer.copy_rows(host_.unshare_from(request.number, length));
  transfer.copy_keys(keys_.unshare_from(request.number, length));
  transfer.publish_extents(length, request.room);
  declare_filled(request, stream);
}

int32_t Requests::fork(int64_t number, int64_t length, int64_t max_length, CUstream stream) {
  Request& parent = ready(number);
  checked("length", length, 0, parent.room);
  const int64_t room = checked("max_length", or_default(max_length, parent.room),
                               std::max<int64_t>(length, 1), geometry_.max_length);
  expect_number();
  expect_seat();
  expect_extents(geometry_.extents_for(room) - (length >> geometry_.extent_bits));

  parent.sealed = std::max(parent.sealed, length);
  const int32_t child = numbers_.take();
  const Request& request = requests_[child].emplace(Request{child, room, length, events_});
  const std::optional rows = host_.fork(parent.number, child, length, room);
  const std::optional keys = keys_.fork(parent.number, child, length, room);
  take_up(request, Event::fork, parent.number, stream);
  const Transfers transfer = transfers(request, stream);
  transfer.copy_rows(rows);
  transfer.copy_keys(keys);
  transfer.preload(preloaded(request));
  declare_filled(request, stream);
  return child;
}

void Requests::park(int64_t number, int64_t length, CUstream stream) {
  Request& request = ready(number);
  request.sealed = checked("length", length, request.sealed, request.room);
  request.parked = true;
  --running_;
  settle({.event = Event::park, .request = request.number, .length = narrow(length)}, stream);
  transfers(request, stream).move_keys_to(Side::host, length);
  keys_.release(request.number);
  transfers(request, stream).publish_extents(request.room, request.room);
  share_slots(stream, request.number);
}

void Requests::resume(int64_t number, CUstream stream) {
  Request& request = admitted(number);
  if (!request.parked) fail(JITNEY_ERROR_STATE, "request {} is not parked", number);
  expect_seat();
  keys_.expect_free(geometry_.extents_for(request.room));

  request.parked = false;
  keys_.grow(request.number, request.room);
  take_up(request, Event::resume, kernels::kPadding, stream);
  transfers(request, stream).move_keys_to(Side::device, request.sealed);
  transfers(request, stream).preload(preloaded(request));
  declare_filled(request, stream);
}

void Requests::release(int64_t number, CUstream stream) {
  const Request request = std::move(admitted(number));
  requests_[number].reset();
  numbers_.give_back(request.number);
  host_.release(request.number);
  keys_.release(request.number);
  if (!request.parked) --running_;
  settle({.event = Event::release, .request = request.number}, stream);
  transfers(request, stream).publish_extents(0, 0);
  share_slots(stream, request.number);
}

void Requests::store_prompt(int64_t number, int64_t start, const jitney_kv_tokens& given,
                            CUstream stream) {
  Request& request = running(number);
  const Tokens tokens = backend_.tokens_of(given);
  if (given.where != nullptr) refuse_argument("where", "expected none for a prompt");
  if (tokens.count == 0) return;
  if (!request.prompt) {
    fail(JITNEY_ERROR_STATE,
         "request {} has no prompt that is still to be stored: extend it for more tokens, or "
         "truncate it first to replace some",
         number);
  }
  const Span all = request.prompt->tokens;
  checked("start", start, all.first, all.end);
  checked("len(k_nope)", tokens.count, 0, all.end - start);
  if (geometry_.layers[tokens.layer].key_pool >= 0 && given.index_key == nullptr)
    refuse_argument("index_key", "expected those of layer {}, got none", given.layer);

  transfers(request, stream).store_prompt(tokens, start, slots_.of(number));
  request.prompt->stored[tokens.layer].add({start, start + tokens.count});
  end_prompt_if_stored(request, stream);
}

void Requests::read(const jitney_kv_read_args& args, CUstream stream) {
  const Request& request = admitted(args.request);
  const std::optional<Prompt>& prompt = request.prompt;
  const int layer = geometry_.position_of(args.layer);
  kv::read(backend_, args, request.number,
           prompt ? prompt->stored[layer].gap_from(prompt->tokens.first) : 0, stream);
}

bool Requests::is_broken(int64_t number) const {
  const std::atomic_ref event(backend_.memory.reported_breaks()[number]);
  return requests_[number] &&
         event.load(std::memory_order_relaxed) > requests_[number]->earlier_events;
}

Requests::Request& Requests::admitted(int64_t number) {
  if (!kernels::in_range(number, geometry_.max_requests) || !requests_[number])
    refuse_argument("request", "expected one that is admitted, got {}", number);
  return *requests_[number];
}

Requests::Request& Requests::running(int64_t number) {
  Request& request = admitted(number);
  if (request.parked) fail(JITNEY_ERROR_STATE, "request {} is parked: resume it first", number);
  return request;
}

Requests::Request& Requests::ready(int64_t number) {
  Request& request = running(number);
  if (request.prompt)
    fail(JITNEY_ERROR_STATE, "the prompt of request {} is not stored in every layer", number);
  return request;
}

void Requests::expect_number() const {
  if (numbers_.free() == 0)
    fail(JITNEY_ERROR_OUT_OF_MEMORY, "all {} requests of max_requests are in use", numbers_.size());
}

void Requests::expect_seat() const {
  if (running_ == geometry_.seats()) {
    fail(JITNEY_ERROR_OUT_OF_MEMORY,
         "the GPU's slots are full: gpu_bytes has hot_buffer_size of them for {} requests",
         running_);
  }
}

void Requests::expect_extents(int64_t count) const {
  host_.expect_free(count);
  keys_.expect_free(count);
}

void Requests::grow(Request& request, int64_t room, CUstream stream) {
  if (room <= request.room) return;
  expect_extents(geometry_.extents_for(room) - host_.count_of(request.number));
  host_.grow(request.number, room);
  keys_.grow(request.number, room);
  transfers(request, stream).publish_extents(std::exchange(request.room, room), room);
}

// A reported length may be a few steps old, or another request's. It only decides who has more
// slots.
void Requests::share_slots(CUstream stream, int32_t leaving) {
  std::vector<Claim> claims;
  for (const std::optional<Request>& request : requests_) {
    if (!request || request->parked) continue;
    const int64_t reported = std::atomic_ref(backend_.memory.reported_lengths()[request->number])
                                 .load(std::memory_order_relaxed);
    const int64_t told = request->prompt ? request->prompt->tokens.end : request->sealed;
    claims.push_back({request->number, std::max(reported, told), request->room});
  }
  if (leaving != kernels::kPadding)
    std::atomic_ref(backend_.memory.reported_lengths()[leaving])
        .store(0, std::memory_order_relaxed);
  slots_.share(claims, leaving, stream);
}

void Requests::begin_prompt(Request& request, Event event, Span tokens, CUstream stream) {
  request.sealed = tokens.first;
  request.prompt = {tokens, std::vector<Coverage>(geometry_.layers.size())};
  share_slots(stream);
  settle({.event = event,
          .request = request.number,
          .length = narrow(tokens.first),
          .in_place = narrow(tokens.end)},
         stream);
  end_prompt_if_stored(request, stream);
}

void Requests::end_prompt_if_stored(Request& request, CUstream stream) {
  const auto is_stored = [&](const Coverage& layer) {
    return layer.covers(request.prompt->tokens);
  };
  if (!request.prompt || !std::ranges::all_of(request.prompt->stored, is_stored)) return;
  request.sealed = request.prompt->tokens.end;
  request.prompt.reset();
  declare_filled(request, stream);
}

void Requests::declare_filled(const Request& request, CUstream stream) {
  settle({.event = Event::filled, .request = request.number, .length = narrow(request.sealed)},
         stream);
}

// For a request whose tokens are all on the host.
void Requests::take_up(const Request& request, Event event, int32_t parent, CUstream stream) {
  ++running_;
  transfers(request, stream).publish_extents(0, request.room);
  share_slots(stream);
  settle({.event = event,
          .request = request.number,
          .length = narrow(request.sealed),
          .in_place = narrow(preloaded(request)),
          .parent = parent},
         stream);
}

// A short request's first step would miss most of its tokens anyway.
int64_t Requests::preloaded(const Request& request) const {
  return request.sealed <= geometry_.least_pages * kPageRows ? request.sealed : 0;
}

void Requests::settle(SettleParams params, CUstream stream) {
  params.number = ++events_;
  params.breaks_on_host = backend_.memory.reported_breaks();
  params.ledger = backend_.memory.ledger();
  const auto blocks =
      static_cast<unsigned>(params.event == Event::truncate ? params.ledger.groups : 1);
  backend_.launch(backend_.kernels.settle, {.grid = {blocks}, .block = {kFewThreads}}, params,
                  stream);
}

}  // namespace jitney::core::kv
