#include "runtime/kv_cache/transfers.hpp"

#include <algorithm>

#include "kernels/hisparse_load/load_launch.hpp"
#include "runtime/base/arithmetic.hpp"
#include "runtime/kv_cache/table_writer.hpp"

namespace jitney::core::kv {
namespace {

int32_t pages_of(int64_t tokens) {
  return static_cast<int32_t>(ceil_div<int64_t>(tokens, kPageRows));
}

}  // namespace

template <class Visit>
void Transfers::for_each_piece(Span tokens, Visit visit) const {
  const int64_t size = std::min(kStagedRows, int64_t{1} << backend.geometry.extent_bits);
  for (int64_t first = tokens.first; first < tokens.end; first = round_up(first + 1, size))
    visit(Span{first, std::min(tokens.end, round_up(first + 1, size))});
}

// A few SMs fill the link, and leave the others to a step on another stream.
void Transfers::move(const Specialised& kernel, MoveParams params, bool crosses_link) const {
  params.ledger = backend.memory.ledger();
  params.request = request;
  const unsigned blocks = backend.looping_blocks(int64_t{params.count} * params.layers, kPageRows);
  backend.launch(kernel,
                 {.grid = {crosses_link ? std::min<unsigned>(blocks, kOrderedCopyBlocks) : blocks},
                  .block = {kThreads}},
                 params, stream);
}

void Transfers::publish_extents(int64_t from, int64_t room) const {
  const Geometry& geometry = backend.geometry;
  const Ledger& ledger = backend.memory.ledger();
  const int64_t pages = geometry.pages_in_an_extent();
  TableWriter writer(backend, stream);
  for (int64_t i = from >> geometry.extent_bits; i < host.count_of(request); ++i) {
    const int64_t token = i << geometry.extent_bits;
    writer.write(&ledger.extents[request][i], 1, host.row_of(request, token));
    if (i < keys.count_of(request))
      writer.write(&ledger.key_pages[request][i * pages], pages,
                   keys.row_of(request, token) / kPageRows, 1);
  }
  if (geometry.key_pools > 0) {
    const int64_t held = keys.count_of(request) * pages;
    writer.write(ledger.key_pages[request] + held, geometry.block_table_width() - held,
                 geometry.key_pages() - 1);
  }
  writer.write(&ledger.requests[request].room, 1, room);
  writer.flush();
}

void Transfers::store_prompt(const Tokens& tokens, int64_t start, int64_t slots) const {
  const Memory& memory = backend.memory;
  const auto* const counting = memory.at<int64_t>(&DeviceOffsets::counting);
  for_each_piece({start, start + tokens.count}, [&](Span span) {
    const int32_t host_row = host.row_of(request, span.first);
    backend.meet(Call::store_prompt, request, {tokens.layer, host_row, span.size()}, stream);
    const Tokens piece = tokens.slice(span.first - start, span.size());
    if (piece.keys.data != nullptr) {
      const int32_t row = keys.row_of(request, span.first);
      backend.store_keys(piece, row / kPageRows, counting + row % kPageRows, stream);
    }
    const bool to_slots = span.first < slots;
    if (!to_slots && !backend.writes_host()) return;

    backend.store_rows(piece, memory.pool(memory.staged()), counting, span.size(), stream);
    MoveParams params{.from = rows_at(memory.staged(), 0),
                      .to = rows_at(memory.rows_of(Side::host, tokens.layer), host_row),
                      .count = static_cast<int32_t>(span.size()),
                      .layers = 1};
    if (backend.writes_host()) move(backend.kernels.move_rows, params, true);
    params.to = rows_at(memory.rows_of(Side::device, tokens.layer), span.first);
    params.to_slots = true;
    if (to_slots) move(backend.kernels.move_rows, params, false);
  });
}

void Transfers::copy_rows(const std::optional<ExtentCopy>& copy) const {
  if (!copy) return;
  backend.meet(Call::copy_extent, request, {copy->from, copy->to, copy->tokens}, stream);
  if (!backend.writes_host()) return;
  const int pools = backend.memory.rows_of(Side::host);
  move(backend.kernels.move_rows,
       {.from = rows_at(pools, copy->from),
        .to = rows_at(pools, copy->to),
        .count = copy->tokens,
        .layers = backend.geometry.layer_count()},
       true);
}

void Transfers::copy_keys(const std::optional<ExtentCopy>& copy) const {
  if (!copy) return;
  const int pools = backend.memory.keys_of(Side::device);
  move(backend.kernels.move_keys,
       {.from = rows_at(pools, copy->from / kPageRows),
        .to = rows_at(pools, copy->to / kPageRows),
        .count = pages_of(copy->tokens),
        .layers = backend.geometry.key_pools},
       false);
}

// Forks that park write the same keys into an extent that they share.
void Transfers::move_keys_to(Side side, int64_t length) const {
  if (backend.geometry.key_pools == 0) return;
  const bool parks = side == Side::host;
  backend.meet(parks ? Call::park : Call::resume, request, {length}, stream);
  if (parks && !backend.writes_host()) return;
  for_each_piece({0, length}, [&](Span span) {
    const PoolRows on_host =
        rows_at(backend.memory.keys_of(Side::host), host.row_of(request, span.first) / kPageRows);
    const PoolRows on_gpu =
        rows_at(backend.memory.keys_of(Side::device), keys.row_of(request, span.first) / kPageRows);
    move(backend.kernels.move_keys,
         {.from = parks ? on_gpu : on_host,
          .to = parks ? on_host : on_gpu,
          .count = pages_of(span.size()),
          .layers = backend.geometry.key_pools},
         true);
  });
}

void Transfers::preload(int64_t length) const {
  if (length > 0) backend.meet(Call::preload, request, {length}, stream);
  for_each_piece({0, length}, [&](Span span) {
    move(backend.kernels.move_rows,
         {.from = rows_at(backend.memory.rows_of(Side::host), host.row_of(request, span.first)),
          .to = rows_at(backend.memory.rows_of(Side::device), span.first),
          .to_slots = true,
          .count = static_cast<int32_t>(span.size()),
          .layers = backend.geometry.layer_count()},
         true);
  });
}

void read(const Backend& backend, const jitney_kv_read_args& args, int32_t request,
          int64_t prompt_stored_until, CUstream stream) {
  const Geometry& geometry = backend.geometry;
  const int layer = geometry.position_of(args.layer);
  const auto out = backend.tensor<void>("out", args.out, {kUInt8, kBFloat16});
  const bool as_bf16 = out.element_bytes() == kernels::kBf16Bytes;
  const int64_t width =
      as_bf16 ? geometry.latent_values + geometry.rope_values : geometry.format.bytes;
  if (out.rank() != 2 || out.size(1) != width) out.refuse(formatted("the shape [N, {}]", width));
  expect_no_overlap(out, 0, width);

  const bool by_rows = request == kernels::kPadding;
  ReadParams params{
      .ledger = backend.memory.ledger(),
      .pool = backend.memory.pools_on_gpu(
          backend.memory.rows_of(by_rows ? Side::device : Side::host, layer)),
      .request = request,
      .limit =
          static_cast<int32_t>(by_rows ? geometry.device_pages() * kPageRows : prompt_stored_until),
      .first = checked("start", args.start, 0, geometry.max_length),
      .count = out.size(0),
      .out = flat_rows_of(out, width, kernels::word_bytes_for(width * out.element_bytes())),
      .as_bf16 = as_bf16};
  if (const jitney_tensor* const indices = by_rows ? args.rows : args.tokens) {
    params.indices = locations_of(
        backend.tensor<const void>(by_rows ? "rows" : "tokens", indices, {kInt32, kInt64}),
        params.count);
  }
  const unsigned blocks = blocks_for(params.count, kFewThreads / kernels::kWarpSize, "out");
  if (!by_rows) backend.meet(Call::read, request, {layer}, stream);
  backend.launch(backend.kernels.read, {.grid = {blocks}, .block = {kFewThreads}}, params, stream);
}

}  // namespace jitney::core::kv
