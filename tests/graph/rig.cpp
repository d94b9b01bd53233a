#include "tests/graph/rig.hpp"

#include "tools/reference/workload.hpp"

namespace jitney::testing {

Ints numbers(int64_t count, int32_t first) {
  return reference::counting(count, first);
}

Ints operator+(Ints front, const Ints& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

std::vector<int64_t> shape_of(const jitney_tensor* tensor) {
  return {tensor->shape, tensor->shape + tensor->ndim};
}

core::JsonNode statistics_of(const Executor& executor) {
  return core::JsonNode::parse(executor.statistics(), "statistics");
}

void Rig::set_up_on_fake_driver() {
  fake::install();
  fake::on_kernel(run_on_host);
  GpuTest::SetUp();
  resources_before_ = fake::live_resources();
}

void Rig::TearDown() {
  if (fake::installed()) fake::stop_failing();
  GpuTest::TearDown();
  device_memory_.clear();
  if (fake::installed()) {
    EXPECT_TRUE(fake::live_resources() == resources_before_) << "the test leaked";
  }
}

Tensor Rig::on_gpu(const Ints& values, std::vector<int64_t> shape) {
  if (shape.empty()) shape = {std::ssize(values)};
  return {bytes_on_gpu(values.data(), values.size() * sizeof(int32_t)), gpu(), kInt32, shape};
}

Tensor Rig::on_host(const Ints& values, std::vector<int64_t> shape) {
  if (shape.empty()) shape = {std::ssize(values)};
  return {host_memory_.emplace_back(values).data(), kHost, kInt32, shape};
}

// On a stream of its own, which no test has stalled.
std::byte* Rig::bytes_on_gpu(const void* from, std::size_t bytes) {
  std::byte* memory = device_memory_.emplace_back(core::cuda::allocate_device(bytes)).get();
  const core::cuda::Stream upload = core::cuda::make_stream();
  core::cuda::copy_async(memory, from, bytes, upload.get());
  core::cuda::driver().StreamSynchronize(upload.get());
  return memory;
}

Ints Rig::read(const jitney_tensor* tensor) const {
  Ints values(
      std::accumulate(tensor->shape, tensor->shape + tensor->ndim, int64_t{1}, std::multiplies{}));
  read_bytes(values.data(), tensor->data, values.size() * sizeof(int32_t));
  return values;
}

void Rig::read_bytes(void* to, const void* from, std::size_t bytes) const {
  core::cuda::copy_async(to, from, bytes, stream());
  synchronize();
}

void Rig::stall(CUstream held) const {
  fake::installed() ? fake::stall(held) : spin(runtime_, held);
}

ExecutorOptions Rig::add_100() {
  return {.inputs = {{"x", kInt32, {kTokens}, pad_with(-1)}},
          .outputs = {{"y", kInt32, {kTokens}}},
          .buckets = {2, 4, 8},
          .step = [this](const Frame& frame) {
            scatter(runtime_,
                    {.from = ints_of(frame.inputs[0]),
                     .to = ints_of(frame.outputs[0]),
                     .count = static_cast<int32_t>(frame.tokens),
                     .add = 100},
                    frame.stream);
          }};
}

}  // namespace jitney::testing
