// C++: replays the FP8 store for batches of any size, from a graph for each bucket.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdint>
#include <iostream>
#include <vector>

#include <jitney/jitney.hpp>

using namespace jitney;

constexpr int64_t kPageBytes = 132 * 64;

int main() try {
  Runtime runtime;
  void* page = nullptr;
  const auto store_keys = [&](const Frame& frame) {
    const Tensor cache(page, gpu(), kUInt8, {1, kPageBytes});
    store_index_k(
        runtime,
        {.key = frame.inputs[0], .index_k_with_scale = cache, .out_cache_loc = frame.inputs[1]},
        frame.stream);
  };
  // The store skips a negative slot, so padded rows write nothing.
  jitney::Executor executor(runtime, {.inputs = {{"key", kBFloat16, {kTokens, 128}, pad_with(0)},
                                                 {"slot", kInt64, {kTokens}, pad_with(-1)}},
                                      .max_batch = 64,
                                      .step = store_keys});
  std::cout << "5 tokens run in the bucket of " << executor.choose({.tokens = 5}).bucket << '\n';

  if (cudaMalloc(&page, kPageBytes) != cudaSuccess) {
    std::cout << "no GPU, so nothing was launched\n";
    return 0;
  }
  cudaStream_t stream = nullptr;
  cudaMemsetAsync(page, 0, kPageBytes, stream);

  std::vector<uint16_t> ones(5 * 128, 0x3F80);
  std::vector<int64_t> rows{3, 1, 4, 15, 9};
  const Tensor keys(ones.data(), kHost, kBFloat16, {5, 128});
  const Tensor slots(rows.data(), kHost, kInt64, {5});
  executor.capture(stream);
  executor.step({.tokens = 5}, {keys, slots}, stream);  // replays the graph for 8 tokens

  std::vector<uint8_t> stored(64 * 128);
  cudaMemcpy(stored.data(), page, stored.size(), cudaMemcpyDeviceToHost);
  cudaFree(page);
  std::cout << "rows stored: " << std::ranges::count(stored, 0x7E) / 128 << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
