#pragma once

#include <span>

#include <jitney/kv_cache.hpp>

#include "runtime/json/json.hpp"
#include "tools/demo/corpus.hpp"

namespace jitney::demo {

/// Compares the cache with the scalar references, and fails at the first difference.
class Checker {
 public:
  Checker(Runtime& runtime, const Model& model, const Corpus& corpus, const KvCache& cache,
          jitney_stream stream);

  /// A manifest item for what it launches.
  static core::Json kernel();

  /// The request's rows on the host and its index keys, from a token on.
  void check_stored(const Request& request, int64_t first_token = 0);
  void after_decode(std::span<const Request> batch, const jitney_tensor& selected_rows);

  /// How many selected rows were compared.
  [[nodiscard]] int64_t rows_checked() const { return rows_checked_; }

 private:
  void check_index_keys(const Request& request, const jitney_kv_layer& layer, int64_t first_token);
  void check_selected(const Request& request, int64_t layer, std::span<const int32_t> tokens,
                      const Tensor& rows);
  reference::Bytes read(jitney_kv_read_args args, int64_t count);

  Runtime& runtime_;
  const Model& model_;
  const Corpus& corpus_;
  const KvCache& cache_;
  jitney_stream stream_;
  reference::GpuArray<int32_t> counting_;
  reference::GpuArray<uint8_t> gathered_;
  int64_t rows_checked_ = 0;
};

}  // namespace jitney::demo
