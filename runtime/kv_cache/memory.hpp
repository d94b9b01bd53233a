// A KV cache's memory on the host and on the GPU, as its kernels and its caller see it.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "runtime/cuda/device.hpp"
#include "runtime/cuda/host_pool.hpp"
#include "runtime/cuda/resources.hpp"
#include "runtime/kv_cache/geometry.hpp"
#include "runtime/kv_cache/rank_claim.hpp"

namespace jitney::core::kv {

using Pool = kernels::Pool<kernels::u8>;

enum class Side : uint8_t { host, device };

/// Creating and destroying it need a RelaxedScope.
class Memory {
 public:
  /// Waits until the GPU has cleared it.
  Memory(const Geometry& geometry, const jitney_kv_cache_options& options,
         const cuda::Device& device, CUstream stream);

  template <class T>
  [[nodiscard]] T* at(int64_t DeviceOffsets::* array) const {
    return reinterpret_cast<T*>(gpu_ + geometry_.offsets.*array);
  }

  [[nodiscard]] const Ledger& ledger() const { return ledger_; }

  // The pools, as entries of one table. Those of index keys have a row for each page.
  [[nodiscard]] int rows_of(Side side, int layer = 0) const;
  [[nodiscard]] int keys_of(Side side, int key_pool = 0) const;
  [[nodiscard]] int staged() const { return static_cast<int>(pools_.size()) - 1; }

  [[nodiscard]] const Pool& pool(int entry) const { return pools_[entry]; }
  [[nodiscard]] const Pool* pools_on_gpu(int entry) const {
    return at<Pool>(&DeviceOffsets::pool_table) + entry;
  }

  /// For a swap-in of some neighbouring layers of one group.
  [[nodiscard]] kernels::SwapPools swap_pools(int first, int layers) const;

  /// Steps meet apart from the other calls, which may overlap them.
  [[nodiscard]] uint64_t* meeting_words(bool of_steps) const {
    return reinterpret_cast<uint64_t*>(host_.on_device()) + (of_steps ? MeetParams::kWords : 0);
  }

  /// What the kernels leave in pinned memory, for the host to read without a wait.
  [[nodiscard]] kernels::LoadCounters* reported_counters() const {
    return reinterpret_cast<kernels::LoadCounters*>(reports_.get());
  }
  [[nodiscard]] int64_t* reported_breaks() const {
    return reinterpret_cast<int64_t*>(reported_counters() + geometry_.group_count());
  }
  [[nodiscard]] int32_t* reported_lengths() const {
    return reinterpret_cast<int32_t*>(reported_breaks() + geometry_.max_requests);
  }

 private:
  void list_pools();
  void clear(CUstream stream) const;

  const Geometry& geometry_;
  cuda::DeviceMemory own_gpu_memory_;
  std::byte* gpu_;
  cuda::HostPool host_;
  std::optional<RankClaim> claim_;
  cuda::PinnedMemory reports_;
  Ledger ledger_;
  std::vector<Pool> pools_;
};

}  // namespace jitney::core::kv
