#include "runtime/graph/timeline.hpp"

#include <algorithm>

#include "runtime/base/error.hpp"
#include "runtime/cuda/device.hpp"

namespace jitney::core {

using cuda::driver;

Timeline::Turn::Turn(Timeline& timeline, CUstream stream) : timeline_(timeline), stream_(stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  driver().StreamIsCapturing(stream, &status);
  if (status != CU_STREAM_CAPTURE_STATUS_NONE) {
    fail(JITNEY_ERROR_STATE, "stream: expected one that runs its work, got one that is capturing");
  }
  // Handles will not do: a new stream may get an old one's, and each thread has its own default.
  driver().StreamGetId(stream, &stream_id_);
  if (timeline_.fence_->stream_id != stream_id_) {
    cuda::expect_stream_on(cuda::current_device(), stream);
  }

  for (const auto& entry : timeline_.shared_) entry->turn.lock();
  try {
    wait_for(*timeline_.fence_);
    const Fence* awaited = nullptr;
    for (const auto& entry : timeline_.shared_) {
      const Fence* other = entry->last_user.get();
      if (other == nullptr || other == timeline_.fence_.get() || other == awaited) continue;
      wait_for(*other);
      awaited = other;
    }
  } catch (...) {
    unlock();
    throw;
  }
}

Timeline::Turn::~Turn() {
  if (!ended_) mark_end();
  unlock();
}

void Timeline::Turn::finish() {
  if (const CUresult result = mark_end()) cuda::fail_call(driver().EventRecord.name, result);
}

void Timeline::Turn::note_inputs_written() {
  for (const auto& entry : timeline_.shared_) entry->last_writer = timeline_.fence_.get();
}

bool Timeline::Turn::inputs_intact() const {
  return std::ranges::all_of(timeline_.shared_, [this](const auto& entry) {
    return entry->last_writer == timeline_.fence_.get();
  });
}

void Timeline::Turn::wait_for(const Fence& fence) const {
  if (fence.stream_id && fence.stream_id != stream_id_) {
    driver().StreamWaitEvent(stream_, fence.event.get(), CU_EVENT_WAIT_DEFAULT);
  }
}

CUresult Timeline::Turn::mark_end() {
  const std::shared_ptr<Fence>& fence = timeline_.fence_;
  const CUresult result = driver().EventRecord.unchecked(fence->event.get(), stream_);
  if (result != CUDA_SUCCESS) return result;
  ended_ = true;
  fence->stream_id = stream_id_;
  for (const auto& entry : timeline_.shared_) {
    if (entry->last_user != fence) entry->last_user = fence;
  }
  return CUDA_SUCCESS;
}

void Timeline::Turn::unlock() {
  for (const auto& entry : timeline_.shared_) entry->turn.unlock();
}

Timeline::~Timeline() {
  for (const auto& entry : shared_) {
    const std::scoped_lock lock(entry->turn);
    if (entry->last_user == fence_) entry->last_user.reset();
  }
}

void Timeline::share(const std::shared_ptr<BufferEntry>& entry) {
  const auto place = std::ranges::lower_bound(shared_, entry);
  if (place == shared_.end() || *place != entry) shared_.insert(place, entry);
}

void Timeline::drain() const {
  driver().EventSynchronize.unchecked(fence_->event.get());
}

}  // namespace jitney::core
