#include "tests/emulator/emulated_gpu.hpp"

#include <dlfcn.h>

#include <map>
#include <string>

#include <gtest/gtest.h>

#include "kernels/gather_index_k/gather_index_k.cuh"
#include "kernels/hisparse_backup/hisparse_backup.cuh"
#include "kernels/hisparse_copy/hisparse_copy.cuh"
#include "kernels/hisparse_invalidate/hisparse_invalidate.cuh"
#include "kernels/hisparse_load/hisparse_load.cuh"
#include "kernels/hisparse_load_drafts/hisparse_load_drafts.cuh"
#include "kernels/hisparse_load_paged/hisparse_load_paged.cuh"
#include "kernels/hisparse_reset/hisparse_reset.cuh"
#include "kernels/hisparse_transfer/hisparse_transfer.cuh"
#include "kernels/kv_cache/begin.cuh"
#include "kernels/kv_cache/end.cuh"
#include "kernels/kv_cache/load.cuh"
#include "kernels/kv_cache/locate.cuh"
#include "kernels/kv_cache/meet.cuh"
#include "kernels/kv_cache/move.cuh"
#include "kernels/kv_cache/read.cuh"
#include "kernels/kv_cache/resize.cuh"
#include "kernels/kv_cache/settle.cuh"
#include "kernels/kv_cache/write.cuh"
#include "kernels/norm_rope_store_index_k/norm_rope_store_index_k.cuh"
#include "kernels/norm_rope_store_mla/norm_rope_store_mla.cuh"
#include "kernels/stage/stage.cuh"
#include "kernels/store_index_k/store_index_k.cuh"
#include "kernels/store_mla_bf16/store_mla_bf16.cuh"
#include "kernels/store_mla_fp8/store_mla_fp8.cuh"
#include "tests/support/fake_driver.hpp"

namespace jitney::emulator {
namespace {

using namespace kernels;
using Entry = std::function<void(const void* params)>;
using Entries = std::map<std::string, Entry, std::less<>>;

// The host compiler and NVRTC mangle names alike, so a cubin's symbol finds its twin here.
template <class Params>
Entries::value_type entry(void (*kernel)(Params)) {
  Dl_info symbol{};
  dladdr(reinterpret_cast<void*>(kernel), &symbol);
  return {symbol.dli_sname,
          [kernel](const void* params) { kernel(*static_cast<const Params*>(params)); }};
}

Entries specialisations() {
  using enum Layout;
  using enum Policy;
  using enum Rounding;
  return {
      entry(store_index_k<Scalar::bf16, i64, 64, ScaleFormat::fp32, reciprocal>),
      entry(store_index_k<Scalar::bf16, i64, 64, ScaleFormat::ue8m0, reciprocal>),
      entry(store_index_k<Scalar::bf16, i64, 64, ScaleFormat::fp32, divide>),
      entry(store_index_k<Scalar::fp16, i32, 1, ScaleFormat::fp32, reciprocal>),
      entry(store_index_k<Scalar::fp32, i32, 2, ScaleFormat::ue8m0, divide>),
      entry(store_index_k<Scalar::fp32, i64, 64, ScaleFormat::fp32, reciprocal>),
      entry(gather_index_k<1>),
      entry(gather_index_k<2>),
      entry(gather_index_k<64>),
      entry(store_mla_fp8<MlaFormat::fp32>),
      entry(store_mla_fp8<MlaFormat::ue8m0>),
      entry(store_mla_fp8<MlaFormat::dsv4>),
      entry(hisparse_load<4, 4, 7, linear, 1, lru, 0>),
      entry(hisparse_load<2, 4, 6, linear, 3, lru, 0>),
      entry(hisparse_load<8, 16, 656, linear, 1, lru, 0>),
      entry(hisparse_load<8, 16, 584, dsv4, 1, lru, 0>),
      entry(hisparse_load<100, 300, 656, linear, 1, lru, 0>),
      entry(hisparse_load<128, 256, 656, linear, 1, lru, 0>),
      entry(hisparse_load<128, 256, 584, dsv4, 1, lru, 0>),
      entry(hisparse_load<33, 70, 3000, linear, 4, lru, 0>),
      entry(hisparse_load<17, 1100, 16, linear, 64, lru, 0>),
      entry(hisparse_load<2048, 4096, 16, linear, 1, lru, 0>),
      entry(hisparse_load<4, 4, 7, linear, 1, frequency, 0>),
      entry(hisparse_load<8, 16, 656, linear, 1, frequency, 0>),
      entry(hisparse_load<100, 300, 656, linear, 1, frequency, 0>),
      entry(hisparse_load<33, 70, 3000, linear, 4, frequency, 0>),
      entry(hisparse_load<2048, 4096, 16, linear, 1, frequency, 0>),
      entry(hisparse_load<384, 512, 256, linear, 1, lru, 128>),
      entry(hisparse_load<105, 300, 256, linear, 1, lru, 3>),
      entry(hisparse_load_paged<4, 4, 7, 2>),
      entry(hisparse_load_paged<100, 300, 656, 1>),
      entry(hisparse_load_paged<33, 70, 7, 4>),
      entry(hisparse_load_paged<401, 1300, 16, 3>),
      entry(hisparse_copy<16, linear>),
      entry(hisparse_copy<256, linear>),
      entry(hisparse_load_drafts<2, 4, 3, 7>),
      entry(hisparse_load_drafts<33, 70, 5, 656>),
      entry(hisparse_load_drafts<64, 512, 8, 7>),
      entry(hisparse_load_drafts<2048, 4096, 4, 7>),
      entry(hisparse_load_drafts<1024, 2048, 4, 656>),
      entry(store_mla_bf16),
      entry(norm_rope_store_index_k<64, RopePairs::adjacent, false>),
      entry(norm_rope_store_index_k<64, RopePairs::halves, true>),
      entry(norm_rope_store_index_k<1, RopePairs::adjacent, true>),
      entry(norm_rope_store_index_k<1, RopePairs::halves, false>),
      entry(norm_rope_store_mla),
      entry(hisparse_copy<7, linear>),
      entry(hisparse_copy<3000, linear>),
      entry(hisparse_copy<656, linear>),
      entry(hisparse_copy<584, dsv4>),
      entry(hisparse_transfer<656, linear>),
      entry(hisparse_transfer<584, dsv4>),
      entry(hisparse_backup<656, linear>),
      entry(hisparse_backup<584, dsv4>),
      entry(hisparse_reset),
      entry(hisparse_invalidate),
      entry(stage),
      entry(kv_begin),
      entry(kv_locate),
      entry(kv_write),
      entry(kv_resize),
      entry(kv_settle),
      entry(kv_meet),
      entry(kv_load<8, 1, lru, 656, linear>),
      entry(kv_load<8, 1, frequency, 528, linear>),
      entry(kv_load<8, 3, lru, 1152, linear>),
      entry(kv_load<8, 1, lru, 584, dsv4>),
      entry(kv_load<128, 1, lru, 656, linear>),
      entry(kv_load<128, 1, lru, 584, dsv4>),
      entry(kv_move<8448, linear>),
      entry(kv_end<656, linear>),
      entry(kv_move<656, linear>),
      entry(kv_read<656, linear>),
      entry(kv_end<528, linear>),
      entry(kv_move<528, linear>),
      entry(kv_read<528, linear>),
      entry(kv_end<1152, linear>),
      entry(kv_move<1152, linear>),
      entry(kv_read<1152, linear>),
      entry(kv_end<584, dsv4>),
      entry(kv_move<584, dsv4>),
      entry(kv_read<584, dsv4>),
      entry(hisparse_copy<528, linear>),
      entry(hisparse_copy<1152, linear>),
  };
}

}  // namespace

void install() {
  // With 16 SMs, batches of 1 to 5 meet every cluster size. The shared memory is an sm_86's.
  testing::fake::install({{.capability = 90, .sm_count = 16, .max_shared_bytes = 101376}});
  testing::fake::on_kernel([entries = specialisations(),
                            seed = uint64_t{0}](const testing::fake::KernelLaunch& launch) mutable {
    const auto found = entries.find(launch.symbol);
    ASSERT_NE(found, entries.end()) << launch.symbol << " is not built for the emulator";
    const bool is_a_store = found->first.find("store_") != std::string::npos;
    EXPECT_NO_THROW(
        run_grid(launch.shape, ++seed, is_a_store, [&] { found->second(launch.arguments[0]); }));
  });
}

}  // namespace jitney::emulator
