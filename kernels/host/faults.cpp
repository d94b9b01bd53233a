#include "kernels/host/faults.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <new>
#include <optional>
#include <utility>
#include <vector>

#include "kernels/host/catalog.hpp"
#include "runtime/base/arithmetic.hpp"
#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/cuda/pinned.hpp"
#include "runtime/cuda/relaxed_scope.hpp"
#include "runtime/cuda/resources.hpp"

namespace jitney::core {
namespace {

using kernels::Fault;

std::string_view words_for(Fault fault) {
  switch (fault) {
    case Fault::location:
      return "a location outside its pool or its map";
    case Fault::position:
      return "a position outside its table of angles";
    case Fault::page:
      return "a token with no page in the pool";
    case Fault::request:
      return "a request's number outside its tables";
    case Fault::length:
      return "a negative length";
    case Fault::token:
      return "a selected token outside its request or its table of host rows";
    case Fault::host_row:
      return "a token with no row in the host pool";
    case Fault::device_row:
      return "a slot with no row in the device pool";
    case Fault::source_row:
      return "a source row outside its pool";
    case Fault::destination_row:
      return "a destination row outside its pool";
    case Fault::no_slot:
      return "more selected tokens or queries than the request has room for";
    case Fault::count:
      return "a count past the end of its tensor";
    case Fault::truncated:
      return "an input's int64 that does not fit its int32 buffer";
    case Fault::padding_page:
      return "a real token in the page of pad_slot, which padded rows overwrite";
    case Fault::absent_request:
      return "a request that is not admitted, or is parked";
    case Fault::unstored_prompt:
      return "a request whose prompt is not stored in every layer, or not yet on this stream";
    case Fault::broken_request:
      return "a request that an earlier fault has broken, and which can only be released";
    case Fault::repeated_request:
      return "a request that is twice in one step";
    case Fault::past_reservation:
      return "a request that is longer than its reserved length";
    case Fault::gap:
      return "a length that skips tokens which no completed step has stored";
    case Fault::fallen_length:
      return "a length that leaves out this step's tokens, or replaces older ones than the last "
             "step's";
    case Fault::unstored_layer:
      return "a step in which some layer stored nothing";
    case Fault::mask:
      return "a `where` that disagrees with the request's length";
    case Fault::wrong_length:
      return "a length that is not the request's, which breaks it: the cache's status names it";
    case Fault::busy_request:
      return "a request that a step on another stream was using, which breaks it";
    case Fault::unstored_token:
      return "a token that is not stored";
    case Fault::open_step:
      return "a step that had begun, and did not end within the timeout";
    case Fault::overlapping_steps:
      return "a step that began before the last one had ended";
    case Fault::late_rank:
      return "a rank that did not make the same call within the timeout";
    case Fault::ranks_disagree:
      return "a rank that made another call, or had another batch";
    case Fault::ranks_parted:
      return "a host pool whose ranks have given up sharing it, after an earlier fault";
    default:
      return "bad data";
  }
}

/// A byte for each op, so that a fault's effects on later ops do not hide it.
class Records {
 public:
  /// Null until the first launch.
  static Records* existing() { return existing_.load(std::memory_order_acquire); }

  /// Never destroyed, since a graph may write to it at any time.
  static Records& instance() {
    static Records* const records = existing_ = new Records;
    return *records;
  }

  [[nodiscard]] std::span<Fault> of(int gpu) const { return {faults_ + gpu * stride_, stride_}; }

  /// Where the current context's kernels find `fault`. Memory stays pinned only as long as the
  /// context that pinned it, so each new one looks again.
  Fault* on_device(Fault& fault, const cuda::Device& device) const {
    thread_local std::optional<unsigned long long> known_context;
    thread_local Fault* alias = nullptr;
    unsigned long long context = 0;
    cuda::driver().CtxGetId(nullptr, &context);
    if (context != known_context) {
      const cuda::RelaxedScope relaxed(device);
      alias = static_cast<Fault*>(cuda::pin(faults_, bytes_));
      known_context = context;
    }
    return alias + (&fault - faults_);
  }

 private:
  Records()
      : stride_(round_up(builtin_ops().size(), sizeof(uint64_t))),
        bytes_(round_up<std::size_t>(cuda::device_count() * stride_, getpagesize())),
        faults_(new (std::align_val_t(getpagesize())) Fault[bytes_]{}) {}

  static inline std::atomic<Records*> existing_;

  std::size_t stride_;  // whole words, which every call reads
  std::size_t bytes_;   // whole pages, which nothing else may pin
  Fault* faults_;
};

thread_local bool ignoring = false;

bool is_any_recorded(std::span<Fault> faults) {
  const std::span words(reinterpret_cast<uint64_t*>(faults.data()),
                        faults.size() / sizeof(uint64_t));
  return std::ranges::any_of(words, [](uint64_t& word) {
    return std::atomic_ref(word).load(std::memory_order_relaxed) != 0;
  });
}

void raise_from(std::span<Fault> faults, int gpu, CUstream stream) {
  if (!is_any_recorded(faults) || ignoring || cuda::is_capturing(stream)) return;
  std::vector<std::string> found;
  for (std::size_t op = 0; op < faults.size(); ++op) {
    const Fault fault = std::atomic_ref(faults[op]).exchange(Fault::none);
    if (fault != Fault::none)
      found.push_back(formatted("{} met {}", builtin_ops()[op]->name, words_for(fault)));
  }
  if (found.empty()) return;  // another thread was first
  fail(JITNEY_ERROR_BAD_DATA,
       "an earlier call on GPU {} had bad data, so its results are incomplete: {}", gpu,
       joined(found, "; "));
}

}  // namespace

kernels::FaultReport fault_report_of(const Op& op, const cuda::Device& device) {
  const Records& records = Records::instance();
  const auto number = std::ranges::find(builtin_ops(), &op) - builtin_ops().begin();
  return {records.on_device(records.of(device.ordinal)[number], device)};
}

bool ignores_faults() noexcept {
  return ignoring;
}

void raise_faults(const cuda::Device& device, CUstream stream) {
  if (const Records* records = Records::existing())
    raise_from(records->of(device.ordinal), device.ordinal, stream);
}

void raise_faults(CUstream stream) {
  if (Records::existing() == nullptr) return;
  for (int gpu = 0; gpu < cuda::device_count(); ++gpu) raise_faults(cuda::device(gpu), stream);
}

bool ignore_faults(bool ignore) noexcept {
  return std::exchange(ignoring, ignore);
}

}  // namespace jitney::core
