#include "tests/kernels/op_fixture.hpp"

#include <cstdlib>

#include "tests/support/fake_driver.hpp"

namespace jitney::testing {
namespace {

Tensor relabelled(const Tensor& tensor, jitney_device device, jitney_dtype dtype) {
  const auto rank = static_cast<std::size_t>(tensor->ndim);
  return {tensor->data, device, dtype, std::span(tensor->shape, rank),
          std::span(tensor->strides, rank)};
}

}  // namespace

IndexVector::IndexVector(const std::vector<int64_t>& values, bool wide, const Placement& placement)
    : storage_(2 * std::ssize(values), placement),
      tensor_(storage_.data(), storage_.bytes().device(), wide ? kInt64 : kInt32,
              {std::ssize(values)}, {2}) {
  const auto write_as = [&](auto filler) {
    std::vector<decltype(filler)> spaced(2 * values.size(), filler);
    for (std::size_t i = 0; i < values.size(); ++i) spaced[2 * i] = values[i];
    storage_.bytes().write(spaced.data(), 0, spaced.size() * sizeof filler);
  };
  wide ? write_as(int64_t{1}) : write_as(int32_t{1});
}

Placement OpTest::placement() const {
  return {.stream = stream(),
          .guard_bytes = std::getenv("JITNEY_TEST_NO_GUARDS") != nullptr ? 0U : 256U};
}

bool OpTest::emulated() {
  return fake::installed();
}

void LargeOpTest::SetUp() {
  if (emulated()) GTEST_SKIP() << "needs a GPU";
  OpTest::SetUp();
}

std::vector<int64_t> some_locations(Random& random, int64_t count, int64_t limit) {
  const std::vector<int32_t> order = random.permutation(limit);
  std::vector<int64_t> locations(order.begin(), order.begin() + count);
  const std::array<int64_t, 4> outside{-1, limit, INT32_MIN, INT32_MAX};
  for (int64_t& location : locations) {
    if (random.one_in(10)) location = outside[random.below(outside.size())];
  }
  return locations;
}

Tensor with_dtype(const Tensor& tensor, jitney_dtype dtype) {
  return relabelled(tensor, tensor->device, dtype);
}

Tensor with_device(const Tensor& tensor, jitney_device device) {
  return relabelled(tensor, device, tensor->dtype);
}

}  // namespace jitney::testing
