// The ops around the load: replaying its plan, moving whole layers, backing up, and resetting
// state.
#include "runtime/base/format.hpp"
#include "tools/bench/swap_in_rig.hpp"

namespace jitney::bench {
namespace {

using core::formatted;

constexpr int64_t kRowBytes = 1152;

// Each layer replays a plan of its own, so that none finds its rows in the L2 cache.
void time_replay(const Session& session, const GpuTimer& timer, double link, SwapInRig& rig) {
  rig.advance(kMaxBatch, kTypicalMisses);
  for (int64_t layer = 0; layer < kLayers; ++layer) rig.load(layer, kMaxBatch, {}, {.skip_io = 1});

  for (const int32_t blocks : {4, 8}) {
    const double time = timer.replay([&] {
      for (int64_t layer = 0; layer < kLayers; ++layer) rig.copy(layer, layer, kMaxBatch, blocks);
    }) / kLayers;
    session.report({formatted("planned copy, {} SMs", blocks), time, "us",
                    share_of("the link", link, kMaxBatch * kTypicalMisses * kRowBytes, time)});
  }
}

void time_transfer(const Session& session, const GpuTimer& timer, double link,
                   const SwapInRig& rig) {
  constexpr int64_t kTokens = 4096;
  std::vector<uint64_t> host_pools;
  std::vector<uint64_t> device_pools;
  for (int64_t layer = 0; layer < kLayers; ++layer) {
    host_pools.push_back(core::cuda::address_of(rig.host_pool(layer)->data));
    device_pools.push_back(core::cuda::address_of(rig.device_pool(layer)->data));
  }
  reference::Random random(1);
  const GpuArray<uint64_t> host(host_pools, {session.stream});
  const GpuArray<uint64_t> device(device_pools, {session.stream});
  const GpuArray<int64_t> rows(reference::scattered_rows(random, kTokens, 64, kContext),
                               {session.stream});

  for (const bool to_host : {true, false}) {
    const double time = timer.replay([&] {
      hisparse_transfer(session.runtime,
                        {.src_ptrs = (to_host ? device : host).tensor(),
                         .dst_ptrs = (to_host ? host : device).tensor(),
                         .src_indices = rows.tensor(),
                         .dst_indices = rows.tensor(),
                         .item_size_bytes = kRowBytes},
                        session.stream);
    });
    session.report({formatted("transfer {} the host, {} tokens in {} layers",
                              to_host ? "to" : "from", kTokens, kLayers),
                    time, "us", share_of("the link", link, kLayers * kTokens * kRowBytes, time)});
  }

  const GpuArray<int32_t> requests(reference::counting<int32_t>(kMaxBatch), {session.stream});
  const GpuArray<int32_t> slot_rows(reference::counting<int32_t>(kMaxBatch * (kSlots + 1)),
                                    {session.stream});
  const GpuArray<int32_t> lengths(std::vector<int32_t>(kMaxBatch, kTokens / kMaxBatch),
                                  {session.stream});
  const double time = timer.replay([&] {
    hisparse_backup(session.runtime,
                    {.req_pool_indices = requests.tensor(),
                     .seq_lens = lengths.tensor(),
                     .device_buffer_locs = slot_rows.tensor({kMaxBatch, kSlots + 1}),
                     .host_cache_locs = rows.tensor({kMaxBatch, kTokens / kMaxBatch}),
                     .device_ptrs = device.tensor(),
                     .host_ptrs = host.tensor(),
                     .item_size_bytes = kRowBytes,
                     .hot_buffer_size = kSlots},
                    session.stream);
  });
  session.report({formatted("back-up, {} requests in {} layers", kMaxBatch, kLayers), time, "us",
                  share_of("the link", link, kLayers * kMaxBatch * kRowBytes, time)});
}

void time_reset(const Session& session, const GpuTimer& timer) {
  const GpuArray<int32_t> rows(reference::Random(1).permutation(kMaxBatch), {session.stream});
  const GpuArray<int32_t> tags(kMaxBatch * kSlots, {session.stream});
  const GpuArray<int16_t> lru(kMaxBatch * kSlots, {session.stream});
  const double time = timer.replay([&] {
    for (int64_t layer = 0; layer < kLayers; ++layer) {
      hisparse_reset(session.runtime,
                     {.req_pool_indices = rows.tensor(),
                      .device_buffer_tokens = tags.tensor({kMaxBatch, kSlots}),
                      .lru_slots = lru.tensor({kMaxBatch, kSlots})},
                     session.stream);
    }
  });
  session.report({formatted("reset, {} requests", kMaxBatch), time / kLayers, "us"});
}

}  // namespace

void planned_copy(const Session& session) {
  const GpuTimer timer(session.stream);
  const double link = timer.link_ceiling();
  session.report({"link", link, "GB/s", "a copy from pinned memory"});

  const GpuArray<uint8_t> pools(kLayers * kPoolBytes, {.stream = session.stream, .pinned = true});
  SwapInRig rig(session, pools, {.row_bytes = kRowBytes, .extent = kContext});
  time_replay(session, timer, link, rig);
  time_transfer(session, timer, link, rig);
  time_reset(session, timer);
}

}  // namespace jitney::bench
