// All of a KV cache's sizes, and where each array lies in its memory. It needs no GPU.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <jitney/kv_cache.h>

#include "kernels/host/pools.hpp"
#include "kernels/kv_cache/params.cuh"
#include "runtime/model/model.hpp"

namespace jitney::core::kv {

using namespace kernels::kv;

inline constexpr int64_t kKeyPageBytes = kPageRows * kernels::kIndexTokenBytes;
/// A prompt is quantised into so many rows at a time, on its way to the host.
inline constexpr int64_t kStagedRows = 4096;

struct Layer {
  int64_t number;
  int group;
  int key_pool;  // -1 if it has no index keys here
};

/// A layer that selects, and those that reuse its selection. On the host, a token's rows in all of
/// them lie side by side, to be read in one piece.
struct Group {
  int first;
  int layers;
  int64_t host_offset;
};

/// In bytes, from the start of the GPU's memory.
struct DeviceOffsets {
  int64_t requests, counts, counters, extents, pages, key_pages, pool_table, counting, staged, keys;
  int64_t tags, uses, rows;
};

/// Whether a cache can keep the model's rows, as FP8.
bool has_known_rows(const Model& model);

struct Geometry {
  explicit Geometry(const jitney_kv_cache_options& options);

  /// The layer's position in `layers`.
  [[nodiscard]] int position_of(int64_t number) const;

  [[nodiscard]] int layer_count() const { return static_cast<int>(layers.size()); }
  [[nodiscard]] int group_count() const { return static_cast<int>(groups.size()); }
  [[nodiscard]] int64_t columns() const { return queries * top_k; }
  [[nodiscard]] int64_t extents_for(int64_t tokens) const;
  [[nodiscard]] int64_t host_rows() const { return host_extents * extent_rows; }
  [[nodiscard]] int64_t pages_in_an_extent() const { return extent_rows / kPageRows; }
  /// The last page of either kind of pool is zeros.
  [[nodiscard]] int64_t device_pages() const;
  /// How many requests can run at once, each with its fewest slots.
  [[nodiscard]] int64_t seats() const { return slot_pages / least_pages; }
  /// Whether the layer at this position is the first of its group.
  [[nodiscard]] bool selects(int layer) const { return groups[layers[layer].group].first == layer; }
  [[nodiscard]] int64_t key_pages() const { return key_extents * pages_in_an_extent() + 1; }
  [[nodiscard]] int64_t block_table_width() const {
    return extents_for(max_length) * pages_in_an_extent();
  }

  // The model
  int64_t top_k = 0;
  RowFormat format{0, 1, 0};
  int64_t page_bytes = 0;
  int64_t latent_values = 0;
  int64_t rope_values = 0;
  bool bf16 = false;
  bool model_has_ue8m0 = false;
  bool compressed = false;
  std::vector<Layer> layers;
  std::vector<Group> groups;
  int key_pools = 0;

  // The requests
  int64_t max_requests = 0;
  int64_t max_length = 0;
  int64_t queries = 0;
  int extent_bits = 0;
  int64_t extent_rows = 0;  // fewer than 2^extent_bits if no request needs so many
  int64_t host_extents = 0;
  int64_t key_extents = 0;
  int64_t least_pages = 0;  // of slots, for one request
  int64_t most_pages = 0;
  int64_t slot_pages = 0;  // for all

  // The memory. The host's starts with the words by which ranks meet.
  int64_t host_claims_offset = 0;
  int64_t host_keys_offset = 0;
  int64_t host_bytes = 0;
  DeviceOffsets offsets{};
  int64_t gpu_bytes = 0;

 private:
  void read_rows(const Model& model, const jitney_kv_cache_options& options);
  void read_layers(const Model& model, const jitney_kv_cache_options& options);
  void read_requests(const jitney_kv_cache_options& options);
  void lay_out_host();
  void lay_out_gpu();
  void fit_slots(int64_t budget);
};

/// Refuses a value outside [least, most].
int64_t checked(std::string_view name, int64_t value, int64_t least, int64_t most);

inline int64_t or_default(int64_t given, int64_t usual) {
  return given != 0 ? given : usual;
}

}  // namespace jitney::core::kv
