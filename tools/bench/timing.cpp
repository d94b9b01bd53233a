#include "tools/bench/timing.hpp"

#include <algorithm>
#include <limits>

#include "runtime/base/format.hpp"
#include "tools/bench/grid.hpp"

namespace jitney::bench {

namespace cuda = core::cuda;

std::string share_of(std::string_view ceiling_name, double ceiling, int64_t bytes,
                     double microseconds) {
  const double rate = gigabytes_per_second(bytes, microseconds);
  return core::formatted("{:.1f} GB/s, {:.0f}% of {}", rate, 100 * rate / ceiling, ceiling_name);
}

GpuTimer::GpuTimer(CUstream stream)
    : stream_(stream),
      flush_(kFlushBytes, {stream}),
      start_(cuda::make_event(CU_EVENT_DEFAULT)),
      end_(cuda::make_event(CU_EVENT_DEFAULT)) {}

double GpuTimer::replay(const std::function<void()>& enqueue,
                        const std::function<void()>& prepare) const {
  const cuda::GraphExec graph = cuda::instantiate(cuda::capture(stream_, enqueue).get());
  return measure([&] { cuda::driver().GraphLaunch(graph.get(), stream_); }, prepare);
}

double GpuTimer::measure(const std::function<void()>& enqueue,
                         const std::function<void()>& prepare) const {
  const cuda::Driver& driver = cuda::driver();
  double best = std::numeric_limits<double>::infinity();
  for (int round = 0; round < kRounds; ++round) {
    std::vector<double> samples;
    for (int i = 0; i < kReplays; ++i) {
      if (prepare) prepare();
      driver.MemsetD8Async(cuda::address_of(flush_.data()), i, kFlushBytes, stream_);
      driver.EventRecord(start_.get(), stream_);
      enqueue();
      driver.EventRecord(end_.get(), stream_);
      driver.EventSynchronize(end_.get());
      float milliseconds = 0;
      driver.EventElapsedTime(&milliseconds, start_.get(), end_.get());
      samples.push_back(1e3 * milliseconds);
    }
    best = std::min(best, median(samples));
  }
  return best;
}

double GpuTimer::copy_rate(const reference::Placement& source, int64_t bytes) const {
  const reference::GpuArray<uint8_t> from(bytes, source);
  const reference::GpuArray<uint8_t> to(bytes, {stream_});
  from.bytes().fill(0x5A);
  return gigabytes_per_second(
      bytes, measure([&] { cuda::copy_async(to.data(), from.data(), bytes, stream_); }, {}));
}

double GpuTimer::link_ceiling() const {
  return copy_rate({.stream = stream_, .pinned = true}, 128 << 20);
}

double GpuTimer::copy_ceiling() const {
  return 2 * copy_rate({stream_}, 2L << 30);
}

}  // namespace jitney::bench
