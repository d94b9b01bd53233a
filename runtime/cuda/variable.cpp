#include "runtime/cuda/variable.hpp"

#include <bit>

#include "runtime/base/error.hpp"
#include "runtime/cuda/relaxed_scope.hpp"
#include "runtime/cuda/resources.hpp"

namespace jitney::core::cuda {
namespace {

template <class Copy>
void copy_variable(const Variable& variable, std::size_t size, CUstream stream, Copy copy) {
  const RelaxedScope relaxed(variable.code.device());
  expect_stream_on(variable.code.device(), stream);
  if (is_capturing(stream)) {
    refuse_argument("stream", "expected one that is not capturing, since this waits for the copy");
  }
  const ContextScope context(context_of(stream));
  const std::span<std::byte> memory = find_variable(variable);
  if (size != memory.size()) {
    refuse_argument("data", "expected the variable's {} bytes, got {}", memory.size(), size);
  }
  copy(memory.data());
  driver().StreamSynchronize(stream);
}

}  // namespace

std::span<std::byte> find_variable(const Variable& variable) {
  const ContextScope context(variable.code.device());
  CUdeviceptr address = 0;
  std::size_t size = 0;
  driver().LibraryGetGlobal(&address, &size, variable.code.library(), variable.symbol.c_str());
  return {std::bit_cast<std::byte*>(address), size};
}

void read_variable(const Variable& variable, std::span<std::byte> data, CUstream stream) {
  copy_variable(variable, data.size(), stream, [&](const std::byte* memory) {
    copy_async(data.data(), memory, data.size(), stream);
  });
}

void write_variable(const Variable& variable, std::span<const std::byte> data, CUstream stream) {
  copy_variable(variable, data.size(), stream,
                [&](std::byte* memory) { copy_async(memory, data.data(), data.size(), stream); });
}

}  // namespace jitney::core::cuda
