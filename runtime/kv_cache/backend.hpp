// What a request's life and a decode step both work with: the sizes, the memory and the kernels.
#pragma once

#include <initializer_list>
#include <memory>
#include <span>

#include "kernels/host/launch.hpp"
#include "kernels/host/shapes.hpp"
#include "runtime/kv_cache/kernel_set.hpp"
#include "runtime/kv_cache/memory.hpp"

namespace jitney::core::kv {

/// Some tokens' values in one layer, checked.
struct Tokens {
  [[nodiscard]] Tokens slice(int64_t first, int64_t size) const;

  int layer;  // its position
  int64_t count;
  kernels::Table<const kernels::u8> latents;
  kernels::Table<const kernels::u8> ropes;
  kernels::Table<const kernels::u8> keys;  // no data: none were given
};

/// The calls that ranks must make together.
enum class Call : uint8_t { store_prompt, read, copy_extent, park, resume, preload };

struct Backend {
  Backend(std::shared_ptr<Runtime> owner, const jitney_kv_cache_options& options,
          const cuda::Device& gpu, CUstream stream);

  /// It raises no earlier fault, since that must not cost the other requests their step.
  [[nodiscard]] OpLauncher launcher(const Specialised& kernel, CUstream stream) const {
    return {*runtime, *kernel.op, device, stream};
  }

  template <class Params>
  void launch(const Specialised& kernel, const cuda::LaunchShape& shape, const Params& params,
              CUstream stream) const {
    const OpLauncher op = launcher(kernel, stream);
    if (shape.grid.x != 0) op.launch(op.kernel(*kernel.op, kernel.values), shape, params);
  }

  /// For a kernel whose blocks loop over the items.
  [[nodiscard]] unsigned looping_blocks(int64_t items, int64_t items_per_block) const;

  template <class T>
  [[nodiscard]] TensorOf<T> tensor(std::string_view name, const jitney_tensor* view,
                                   std::initializer_list<jitney_dtype> dtypes) const {
    TensorOf<T> tensor(name, view);
    tensor.expect_dtype(dtypes);
    tensor.expect_gpu(device.ordinal);
    return tensor;
  }

  [[nodiscard]] Tokens tokens_of(const jitney_kv_tokens& given) const;
  void store_rows(const Tokens& tokens, const Pool& pool, const int64_t* locations, int64_t rows,
                  CUstream stream) const;
  /// Locations count from the start of `first_page`.
  void store_keys(const Tokens& tokens, int64_t first_page, const int64_t* locations,
                  CUstream stream) const;

  /// One precedes each use of the host pool. They do nothing unless ranks share that.
  void meet(Call call, int32_t request, std::initializer_list<int64_t> arguments,
            CUstream stream) const;
  void meet(std::span<StepRow> rows, CUstream stream) const;
  [[nodiscard]] bool writes_host() const { return rank == 0; }

  const std::shared_ptr<Runtime> runtime;
  const cuda::Device& device;
  const Geometry geometry;
  const int ranks;
  const int rank;
  const uint64_t patience;  // in nanoseconds
  const kernels::LoadGeometry load_geometry;
  const KernelSet kernels;
  const Memory memory;

 private:
  void meet(MeetParams params, std::initializer_list<int64_t> arguments, CUstream stream) const;
};

}  // namespace jitney::core::kv
