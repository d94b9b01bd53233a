#pragma once

#include <span>
#include <vector>

#include <jitney/runtime.hpp>

#include "runtime/json/json.hpp"
#include "tools/demo/corpus.hpp"
#include "tools/demo/pools.hpp"
#include "tools/reference/lru.hpp"

namespace jitney::demo {

/// Follows the engine with the scalar references, and fails at the first difference.
class Checker {
 public:
  Checker(Runtime& runtime, const Model& model, const Corpus& corpus, const Pools& pools,
          jitney_stream stream);

  /// A manifest item for what it launches.
  static core::Json kernel();

  void after_admit(const Request& request);
  void after_release(const Request& request);
  void after_decode(std::span<const Request> batch, const jitney_tensor& selected_rows);

  /// How many selected rows were compared with the host's copy.
  [[nodiscard]] int64_t rows_checked() const { return rows_checked_; }

 private:
  reference::StateRow state(const Request& request, int64_t layer);
  void check_state(const Request& request, int64_t layer);
  void check_stored(const Request& request, int64_t first_token);
  void check_index_keys(const Request& request, int64_t layer, int64_t first_token);
  void check_selected_rows(const Request& request, int64_t layer, std::span<const int32_t> tokens,
                           std::span<const int32_t> rows);
  [[nodiscard]] reference::Bytes host_copy(const Request& request, int64_t layer,
                                           int64_t token) const;

  Runtime& runtime_;
  const Model& model_;
  const Corpus& corpus_;
  const Pools& pools_;
  jitney_stream stream_;
  std::vector<int32_t> tags_;
  std::vector<int16_t> lru_;
  std::vector<int32_t> device_rows_;
  std::vector<int64_t> host_rows_;
  GpuArray<int32_t> counting_;
  GpuArray<uint8_t> gathered_;
  int64_t rows_checked_ = 0;
};

}  // namespace jitney::demo
