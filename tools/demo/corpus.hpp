#pragma once

#include <span>
#include <vector>

#include "tools/demo/model.hpp"
#include "tools/reference/gpu_array.hpp"
#include "tools/reference/rows.hpp"

namespace jitney::demo {

/// Stands in for the model's activations. Each layer of each text reads one long run of random
/// tokens from an offset of its own, so the reference has to quantise that run only once.
class Corpus {
 public:
  Corpus(const Model& model, const reference::Placement& placement);

  [[nodiscard]] std::span<const uint16_t> values(const Request& request, int64_t layer,
                                                 int64_t token) const;
  /// The values of all the request's tokens, on the GPU.
  [[nodiscard]] Tensor prompt(const Request& request, int64_t layer) const;

  /// What the caches should hold for a token.
  [[nodiscard]] const reference::Bytes& index_row(const Request& request, int64_t layer,
                                                  int64_t token) const {
    return index_rows_[start(request, layer) + token];
  }
  [[nodiscard]] const reference::Bytes& kv_row(const Request& request, int64_t layer,
                                               int64_t token) const {
    return kv_rows_[start(request, layer) + token];
  }

 private:
  [[nodiscard]] int64_t start(const Request& request, int64_t layer) const {
    return request.text % texts_ * model_.layers() + layer;
  }

  const Model& model_;
  int64_t texts_;  // so many that requests which run together differ
  std::vector<uint16_t> values_;
  reference::GpuArray<uint16_t> on_gpu_;
  std::vector<reference::Bytes> index_rows_;
  std::vector<reference::Bytes> kv_rows_;
};

}  // namespace jitney::demo
