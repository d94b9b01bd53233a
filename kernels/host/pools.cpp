#include "kernels/host/pools.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <optional>

#include "kernels/host/op_params.hpp"
#include "kernels/host/shapes.hpp"
#include "runtime/cuda/pinned.hpp"

namespace jitney::core {
namespace {

constexpr int64_t kDsv4PageSize = 64;
constexpr int64_t kMostLayers = 1024;
constexpr int64_t kMostBytesInAPass = 1 << 30;
constexpr OpParam kPoolPageSizeParam{
    .name = "pool_page_size", .min = 1, .max = 65536, .power_of_two = true};

constexpr int64_t dsv4_page_bytes(int64_t page_size) {
  return kernels::ceil_div<int64_t>(page_size * kernels::kDsv4RowBytes, kernels::kDsv4ValueBytes) *
         kernels::kDsv4ValueBytes;
}

struct Axis {
  int64_t size = 1;
  int64_t stride = 0;  // in bytes
};

// A pool's view as pages, rows and adjacent bytes, innermost first.
using Axes = std::array<Axis, 3>;

// Axes that step through memory as one are merged, so a dense view is a single run of bytes.
Axes merged_axes(const TensorArg& view, int first_axis) {
  Axes axes{Axis{view.element_bytes(), 1}};
  if (view.dense_from(first_axis)) {
    axes[0].size *= view.count_from(first_axis);
    return axes;
  }
  std::size_t last = 0;
  for (int axis = view.rank() - 1; axis >= first_axis; --axis) {
    const Axis next{view.size(axis), view.stride(axis) * view.element_bytes()};
    if (next.size == 1) continue;
    if (next.stride == axes[last].size * axes[last].stride) {
      axes[last].size *= next.size;
    } else if (++last < axes.size()) {
      axes[last] = next;
    } else {
      view.refuse("gaps only between rows and between pages");
    }
  }
  return axes;
}

int64_t bytes_from(const TensorArg& view, int axis) {
  return view.count_from(axis) * view.element_bytes();
}

// A shape that cuts rows is that of another layout, or of another size of row. A flat buffer may
// have bytes left over, unless they could be the padding of dsv4 pages.
void expect_whole_rows(const TensorArg& view, int first_axis, int64_t row_bytes) {
  if (view.count() == 0) return;
  const int64_t total = bytes_from(view, first_axis);
  const int64_t step = bytes_from(view, std::min(first_axis + 1, view.rank()));
  const bool cuts_rows = step != total && step % row_bytes != 0 && row_bytes % step != 0;
  if (cuts_rows || (row_bytes == kernels::kDsv4RowBytes && total % row_bytes != 0)) {
    view.refuse(formatted("whole rows of {} bytes, in the linear layout", row_bytes));
  }
}

CheckedPool linear_pool_of(const TensorArg& view, const Axes& axes, int64_t row_bytes) {
  auto [run, rows, pages] = axes;
  const bool dense = rows.size == 1;
  if (run.size != row_bytes) {
    if (!dense && (run.size % row_bytes != 0 || pages.size != 1)) {
      view.refuse(formatted("rows of {} adjacent bytes, evenly spaced in each page", row_bytes));
    }
    pages = rows;
    rows = {run.size / row_bytes, row_bytes};
  }
  if (pages.size == 1) return {{{view.data<kernels::u8>(), rows.stride, rows.stride}}, rows.size};
  const auto page_size = static_cast<uint64_t>(rows.size);
  if (!std::has_single_bit(page_size) || page_size > kPoolPageSizeParam.max) {
    view.refuse(formatted("pages whose rows number {}", valid_values_text(kPoolPageSizeParam)));
  }
  if (row_bytes == kernels::kDsv4RowBytes && pages.stride == dsv4_page_bytes(rows.size))
    view.refuse("the linear layout, not pages that are spaced as the dsv4 layout's");
  return {{{view.data<kernels::u8>(), pages.stride, rows.stride, std::countr_zero(page_size)}},
          pages.size * rows.size};
}

CheckedPool dsv4_pool_of(const TensorArg& view, const Axes& axes, const RowFormat& format) {
  kernels::Pool<kernels::u8> pool = format.dense_pool();
  pool.data = view.data<kernels::u8>();
  const auto [run, pages, more] = axes;
  if (pages.size == 1 && run.size % pool.page_stride == 0) {
    return {{pool}, run.size / pool.page_stride * format.page_size};
  }
  // A view may leave a page's padding out.
  if (more.size != 1 ||
      (run.size != pool.page_stride && run.size != format.page_size * format.bytes)) {
    view.refuse(formatted("whole pages of {} bytes, evenly spaced, for a pool_page_size of {}",
                          pool.page_stride, format.page_size));
  }
  pool.page_stride = pages.stride;
  return {{pool}, pages.size * format.page_size};
}

// The tokens in a page, if the view's last axes are one, with its padding or with a gap for that.
std::optional<int64_t> dsv4_page_size_shown(const TensorArg& view, int first_axis) {
  for (int axis = view.rank() - 1; axis > first_axis; --axis) {
    const int64_t bytes = bytes_from(view, axis);
    const auto size =
        static_cast<int64_t>(std::bit_floor<uint64_t>(bytes / kernels::kDsv4RowBytes));
    if (size == 0 || size > kPoolPageSizeParam.max) continue;
    const int64_t spacing = std::abs(view.stride(axis - 1)) * view.element_bytes();
    if (bytes == dsv4_page_bytes(size) ||
        (bytes == size * kernels::kDsv4RowBytes && spacing >= dsv4_page_bytes(size))) {
      return size;
    }
  }
  return std::nullopt;
}

// A page of 128 tokens is as large as two of 64, so the pool's size cannot tell them apart.
RowFormat with_dsv4_pages_of(const TensorArg& view, int first_axis, RowFormat format) {
  const std::optional<int64_t> shown = dsv4_page_size_shown(view, first_axis);
  if (!format.page_size_given) {
    if (!shown) view.refuse("the shape [pages, bytes of a page], or else a pool_page_size");
    format.page_size = *shown;
  } else if (shown && *shown < format.page_size) {
    view.refuse(formatted("pages of {} bytes, for a pool_page_size of {}",
                          dsv4_page_bytes(format.page_size), format.page_size));
  }
  return format;
}

void expect_no_overlap(const TensorArg& view, const Axes& axes, Axis layers) {
  std::array outer{axes[1], axes[2], layers};
  std::ranges::sort(outer, {}, [](Axis axis) { return std::abs(axis.stride); });
  int64_t extent = axes[0].size;
  for (const auto [size, stride] : outer) {
    if (size > 1 && std::abs(stride) < extent)
      view.refuse("an output whose elements do not overlap");
    extent += (size - 1) * std::abs(stride);
  }
}

// Device rows are int32 in every table, and host rows share their width inside the kernels.
int32_t swappable_rows(const TensorArg& view, const CheckedPool& pool) {
  if (pool.rows > kernels::kMaxI32) view.refuse("fewer than 2^31 rows");
  return static_cast<int32_t>(pool.rows);
}

}  // namespace

RowFormat::RowFormat(int64_t layout, int64_t item_size_bytes, int64_t pool_page_size)
    : layout(static_cast<kernels::Layout>(layout)),
      bytes(is_dsv4() ? kernels::kDsv4RowBytes : item_size_bytes),
      page_size(is_dsv4() ? kDsv4PageSize : 1),
      page_size_given(pool_page_size != 0) {
  check_value(kItemSizeParam, bytes);
  if (!page_size_given) return;
  check_value(kPoolPageSizeParam, pool_page_size);
  page_size = pool_page_size;
}

kernels::Pool<kernels::u8> RowFormat::dense_pool() const {
  return {.page_stride = is_dsv4() ? dsv4_page_bytes(page_size) : page_size * bytes,
          .row_stride = is_dsv4() ? kernels::kDsv4ValueBytes : bytes,
          .page_bits = std::countr_zero<uint64_t>(page_size)};
}

CheckedPool pool_of(const TensorArg& view, const RowFormat& format, PoolUse use, int64_t layers) {
  const int first_axis = layers != 0 ? 1 : 0;
  if (layers != 0 && (view.rank() < 2 || view.size(0) != layers)) {
    view.refuse(formatted("the shape [{}, ...], a pool for each of num_layers", layers));
  }
  if (!format.is_dsv4() && format.page_size_given) {
    refuse_argument("pool_page_size",
                    "expected none, as a linear pool's view shows its pages, got {}",
                    format.page_size);
  }

  const Axes axes = merged_axes(view, first_axis);
  CheckedPool pool = format.is_dsv4()
                         ? dsv4_pool_of(view, axes, with_dsv4_pages_of(view, first_axis, format))
                         : linear_pool_of(view, axes, format.bytes);
  if (!format.is_dsv4()) expect_whole_rows(view, first_axis, format.bytes);
  if (layers > 1) pool.layers.layer_stride = view.stride(0) * view.element_bytes();
  expect_aligned(view, axes[1].stride | axes[2].stride | pool.layers.layer_stride,
                 kernels::word_bytes_for(format.dense_pool().row_stride));
  if (use == PoolUse::write && !view.dense_from(0)) {
    expect_no_overlap(view, axes, {std::max<int64_t>(layers, 1), pool.layers.layer_stride});
  }
  return pool;
}

kernels::PoolTable pool_table_of(const TensorArg& addresses,
                                 const OptionalTensorOf<const int64_t>& strides,
                                 const RowFormat& format, std::string_view rows_name,
                                 int64_t rows) {
  expect_vector(addresses, 0);
  if (rows < 0)
    refuse_argument(rows_name, "expected a number of rows, or 0 for no limit, got {}", rows);
  if (strides &&
      (strides->rank() != 2 || strides->size(0) != addresses.size(0) || strides->size(1) != 2)) {
    strides->refuse(
        formatted("the shape [{}, 2], a row for each of {}", addresses.size(0), addresses.name()));
  }
  return {.addresses = {addresses.data<const uint64_t>(), addresses.stride(0)},
          .strides = strides ? table_of(*strides, 0, 2) : kernels::Table<const int64_t>{},
          .dense = format.dense_pool(),
          .rows = rows != 0 ? rows : std::numeric_limits<int64_t>::max()};
}

// Frameworks may label pinned memory as plain CPU memory, so only the driver can tell.
kernels::u8* device_address_of(const TensorArg& tensor) {
  auto* const data = tensor.data<kernels::u8>();
  if (tensor.on_gpu() || tensor.count() == 0) return data;
  int64_t before = 0;
  int64_t after = tensor.element_bytes();
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    const int64_t reach = (tensor.size(axis) - 1) * tensor.stride(axis) * tensor.element_bytes();
    (reach < 0 ? before : after) += std::abs(reach);
  }
  void* alias = cuda::device_alias(data - before, before + after);
  if (alias == nullptr) {
    tensor.refuse(
        "pinned memory (from cuMemHostAlloc, cuMemHostRegister or PyTorch's pin_memory=True), not "
        "pageable memory");
  }
  return static_cast<kernels::u8*>(alias) + before;
}

void add_pair(kernels::SwapPools& pools, const TensorArg& host, const TensorArg& device,
              const RowFormat& format, int64_t layers) {
  if (layers < 0 || layers > kMostLayers)
    refuse_argument("num_layers", "expected 1 to {}, got {}", kMostLayers, layers);
  const CheckedPool from = pool_of(host, format, PoolUse::read, layers);
  const CheckedPool to = pool_of(device, format, PoolUse::write, layers);
  const auto [first, layer_stride] = from.layers;
  pools.host_rows = std::min(pools.host_rows, swappable_rows(host, from));
  pools.device_rows = std::min(pools.device_rows, swappable_rows(device, to));
  pools.host[pools.pairs] = {
      {device_address_of(host), first.page_stride, first.row_stride, first.page_bits},
      layer_stride};
  pools.device[pools.pairs] = to.layers;
  ++pools.pairs;

  const auto group = static_cast<int32_t>(std::max<int64_t>(layers, 1));
  const bool side_by_side = !format.is_dsv4() && group * format.bytes <= kMostBytesInAPass &&
                            layer_stride == format.bytes &&
                            pools.host[0].layer_stride == format.bytes;
  pools.layers_in_a_pass = side_by_side ? group : 1;
  pools.passes = pools.pairs * (side_by_side ? 1 : group);
}

}  // namespace jitney::core
