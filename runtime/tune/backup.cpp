#include "runtime/tune/backup.hpp"

#include <algorithm>
#include <utility>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace jitney::core {

std::span<std::byte> memory_of(const TensorArg& tensor, int ordinal) {
  tensor.expect_gpu(ordinal);
  if (tensor.count() == 0) return {tensor.data(), 0};

  std::vector<std::pair<int64_t, int64_t>> axes;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.size(axis) > 1) axes.emplace_back(tensor.stride(axis), tensor.size(axis));
  }
  std::ranges::sort(axes);
  int64_t dense_stride = 1;
  for (const auto& [stride, size] : axes) {
    if (stride != dense_stride) tensor.refuse("no gaps, so name the tensor that it is a view of");
    dense_stride *= size;
  }
  return {tensor.data(), static_cast<std::size_t>(tensor.count() * tensor.element_bytes())};
}

Backup::Backup(std::vector<std::span<std::byte>> regions, CUstream stream)
    : regions_(std::move(regions)), stream_(stream) {
  for (const std::span<std::byte> region : regions_) {
    try {
      copies_.push_back(cuda::allocate_device(region.size()));
    } catch (const Error& error) {
      fail(error.status(), "tuning needs a copy of a tensor of {}: {}",
           byte_size_text(region.size()), error.what());
    }
    cuda::copy_async(copies_.back().get(), region.data(), region.size(), stream_);
  }
}

Backup::~Backup() {
  try {
    restore();
    cuda::driver().StreamSynchronize(stream_);
  } catch (...) {
    return;  // a tuning that succeeds has restored all by now, and one that fails has its error
  }
}

void Backup::restore() const {
  for (std::size_t i = 0; i < regions_.size(); ++i) {
    cuda::copy_async(regions_[i].data(), copies_[i].get(), regions_[i].size(), stream_);
  }
}

bool Backup::covers(const void* address) const {
  return std::ranges::any_of(regions_, [&](std::span<std::byte> region) {
    const CUdeviceptr offset = cuda::address_of(address) - cuda::address_of(region.data());
    return offset == 0 || offset < region.size();
  });
}

}  // namespace jitney::core
