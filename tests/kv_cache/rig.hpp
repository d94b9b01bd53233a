// A KV cache with all the tensors that its calls need, and tokens whose rows are known.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <jitney/kv_cache.hpp>

#include "tests/support/gpu_test.hpp"
#include "tools/reference/gpu_array.hpp"
#include "tools/reference/workload.hpp"

namespace jitney::testing {

/// A token is a number, which stands for other values in each layer.
using Tokens = std::vector<int64_t>;

struct Shape {
  int64_t top_k = 8;
  int64_t rope_values = 64;
  bool dsv4 = false;
  std::string pattern = "FSSF";  // the layers that select, and those that share
  int64_t batch = 6;
  int64_t memory_percent = 100;  // of the GPU memory that it would take by default
  jitney_kv_cache_options options{};

  friend std::ostream& operator<<(std::ostream& out, const Shape& shape) {
    return out << (shape.dsv4 ? "Dsv4" : "") << shape.pattern;
  }
};

enum class Schedule : uint8_t { load, one_piece, micro_batches, helper };
enum class Closing : uint8_t { end, abandon, skip_last_layer };

struct Row {
  int64_t request = -1;
  int64_t length = 0;
  std::vector<int32_t> selection;  // of each query, for each selecting layer in turn
};

class Rig {
 public:
  /// Any run of `max_length` tokens that starts below this exists.
  static constexpr int64_t kFirstTokens = 1000;

  Rig(const Shape& given, CUstream stream);

  /// The tokens from `first` on.
  void store_prompt(int64_t request, const jitney_kv_layer& layer, int64_t start, int64_t first,
                    int64_t count) const;
  /// Admits a request of the tokens from `first` on.
  [[nodiscard]] int64_t admit(int64_t first, int64_t length, int64_t max_length = 0) const;

  /// Row b's new tokens are `first + b * queries` and up. The batch is padded to the shape's.
  void step(const std::vector<Row>& rows, int64_t first, Schedule schedule = Schedule::load,
            Closing closing = Closing::end, bool as_graph = false);

  /// Whether the last step gave a row these tokens of its selection, and -1 for any other.
  [[nodiscard]] ::testing::AssertionResult attended(int64_t row, const Row& given,
                                                    const Tokens& tokens) const;
  /// Whether the request has these rows on the host, and with `keys` these index keys.
  [[nodiscard]] ::testing::AssertionResult holds(int64_t request, const Tokens& tokens,
                                                 int64_t start, bool keys) const;

  [[nodiscard]] int64_t columns() const { return cache.info().queries * cache.info().top_k; }

  const Shape shape;
  const KvCache cache;

 private:
  [[nodiscard]] static int64_t values_of(int64_t token, int64_t layer) { return token + 7 * layer; }
  [[nodiscard]] jitney_kv_tokens tokens_at(const reference::GpuArray<uint16_t>& values,
                                           int64_t first, int64_t count,
                                           const jitney_kv_layer& layer) const;
  void enqueue_step(Schedule schedule, Closing closing) const;
  void enqueue_layer(const KvStep& step, const jitney_kv_layer& layer, Schedule schedule) const;

  CUstream stream_;
  int64_t width_;  // an index key, a latent and RoPE values
  reference::GpuArray<uint16_t> values_;
  std::vector<reference::Bytes> rows_;
  std::vector<reference::Bytes> keys_;
  mutable std::vector<Tensor> views_;  // of the last tokens_at()

  reference::GpuArray<int64_t> requests_;
  reference::GpuArray<int32_t> lengths_;
  reference::GpuArray<uint16_t> new_values_;
  reference::GpuArray<int32_t> selections_;
  reference::GpuArray<int32_t> results_;
  reference::GpuArray<uint8_t> attended_;
  reference::GpuArray<uint8_t> read_;
  std::map<Schedule, core::cuda::GraphExec> graphs_;
};

/// `count` tokens from `first` on.
inline Tokens run_of(int64_t first, int64_t count) {
  return reference::counting<int64_t>(count, first);
}

inline Tokens joined(Tokens tokens, int64_t next) {
  tokens.push_back(next);
  return tokens;
}

}  // namespace jitney::testing
