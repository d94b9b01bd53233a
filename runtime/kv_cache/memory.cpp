#include "runtime/kv_cache/memory.hpp"

#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "kernels/host/shapes.hpp"

namespace jitney::core::kv {
namespace {

std::byte* start_of(const TensorArg& memory, int64_t bytes, int alignment) {
  memory.expect_dtype({kUInt8});
  expect_vector(memory, bytes);
  if (!memory.dense_from(0)) memory.refuse("a stride of 1");
  expect_aligned(memory, 0, alignment);
  return memory.data();
}

std::byte* given_host_memory(const jitney_tensor* given, int64_t bytes) {
  if (given == nullptr) return nullptr;
  const TensorArg memory("host_memory", given);
  if (memory.on_gpu()) memory.refuse("a tensor on the host");
  return start_of(memory, bytes, getpagesize());
}

std::byte* given_gpu_memory(const jitney_tensor* given, int64_t bytes, int gpu) {
  const TensorArg memory("gpu_memory", given);
  memory.expect_gpu(gpu);
  return start_of(memory, bytes, 256);
}

std::size_t report_bytes(const Geometry& geometry) {
  return geometry.groups.size() * sizeof(kernels::LoadCounters) +
         geometry.max_requests * (sizeof(int64_t) + sizeof(int32_t));
}

}  // namespace

Memory::Memory(const Geometry& geometry, const jitney_kv_cache_options& options,
               const cuda::Device& device, CUstream stream)
    : geometry_(geometry),
      own_gpu_memory_(options.gpu_memory == nullptr ? cuda::allocate_device(geometry.gpu_bytes)
                                                    : nullptr),
      gpu_(own_gpu_memory_ != nullptr
               ? own_gpu_memory_.get()
               : given_gpu_memory(options.gpu_memory, geometry.gpu_bytes, device.ordinal)),
      host_(given_host_memory(options.host_memory, geometry.host_bytes), geometry.host_bytes),
      reports_(cuda::allocate_pinned(report_bytes(geometry))),
      ledger_{
          .requests = at<RequestState>(&DeviceOffsets::requests),
          .counts = at<StepCounts>(&DeviceOffsets::counts),
          .extents = {at<int32_t>(&DeviceOffsets::extents),
                      geometry.extents_for(geometry.max_length)},
          .pages = {at<int32_t>(&DeviceOffsets::pages), geometry.most_pages},
          .key_pages = {geometry.key_pools > 0 ? at<int32_t>(&DeviceOffsets::key_pages) : nullptr,
                        geometry.block_table_width()},
          .tags = at<int32_t>(&DeviceOffsets::tags),
          .uses = at<uint32_t>(&DeviceOffsets::uses),
          .request_count = static_cast<int32_t>(geometry.max_requests),
          .groups = geometry.group_count(),
          .queries = static_cast<int32_t>(geometry.queries),
          .extent_bits = geometry.extent_bits,
          .first_newest_row = static_cast<int32_t>(geometry.slot_pages * kPageRows)} {
  if (std::byte* const given = given_host_memory(options.host_memory, geometry.host_bytes))
    claim_.emplace(reinterpret_cast<uint64_t*>(given + geometry.host_claims_offset), options.rank);
  list_pools();
  clear(stream);
}

int Memory::rows_of(Side side, int layer) const {
  return (side == Side::host ? 0 : geometry_.layer_count()) + layer;
}

int Memory::keys_of(Side side, int key_pool) const {
  return 2 * geometry_.layer_count() + (side == Side::host ? 0 : geometry_.key_pools) + key_pool;
}

void Memory::list_pools() {
  const Geometry& g = geometry_;
  const auto add = [&](Pool pool, std::byte* start) {
    pool.data = reinterpret_cast<kernels::u8*>(start);
    pools_.push_back(pool);
  };
  const Pool dense = g.format.dense_pool();
  const int64_t host_pages = g.host_rows() / kPageRows;
  for (const Group& group : g.groups) {
    const int64_t spacing = group.layers * g.format.bytes;
    std::byte* const start = host_.on_device() + group.host_offset;
    for (int i = 0; i < group.layers; ++i) {
      if (g.format.is_dsv4()) {
        add(dense, start + i * host_pages * g.page_bytes);
      } else {
        add({.page_stride = spacing, .row_stride = spacing}, start + i * g.format.bytes);
      }
    }
  }
  for (int i = 0; i < g.layer_count(); ++i)
    add(dense, gpu_ + g.offsets.rows + i * g.device_pages() * g.page_bytes);

  const Pool keys{.page_stride = kKeyPageBytes, .row_stride = kKeyPageBytes};
  for (int i = 0; i < g.key_pools; ++i)
    add(keys, host_.on_device() + g.host_keys_offset + i * host_pages * kKeyPageBytes);
  for (int i = 0; i < g.key_pools; ++i)
    add(keys, gpu_ + g.offsets.keys + i * g.key_pages() * kKeyPageBytes);
  add(dense, gpu_ + g.offsets.staged);
}

void Memory::clear(CUstream stream) const {
  std::fill_n(reports_.get(), report_bytes(geometry_), std::byte{});
  std::vector<int64_t> counting(kStagedRows);
  std::iota(counting.begin(), counting.end(), 0);
  cuda::driver().MemsetD8Async(cuda::address_of(gpu_), 0, geometry_.gpu_bytes, stream);
  cuda::copy_async(at<int64_t>(&DeviceOffsets::counting), counting.data(),
                   std::span(counting).size_bytes(), stream);
  cuda::copy_async(at<Pool>(&DeviceOffsets::pool_table), pools_.data(),
                   std::span(pools_).size_bytes(), stream);
  cuda::driver().StreamSynchronize(stream);
}

kernels::SwapPools Memory::swap_pools(int first, int layers) const {
  const auto spacing = [&](const Pool& pool) {
    return layers > 1 ? (&pool)[1].data - pool.data : 0;
  };
  const Pool& host = pool(rows_of(Side::host, first));
  const Pool& device = pool(rows_of(Side::device, first));
  const bool side_by_side = !geometry_.format.is_dsv4();
  return {.host = {{{host.data, host.page_stride, host.row_stride, host.page_bits}, spacing(host)}},
          .device = {{device, spacing(device)}},
          .host_rows = static_cast<int32_t>(geometry_.host_rows()),
          .device_rows = static_cast<int32_t>(geometry_.device_pages() * kPageRows),
          .pairs = 1,
          .layers_in_a_pass = side_by_side ? layers : 1,
          .passes = side_by_side ? 1 : layers};
}

}  // namespace jitney::core::kv
