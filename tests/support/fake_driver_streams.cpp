// The fake driver's streams, events and stream capture.
#include <algorithm>
#include <chrono>
#include <deque>
#include <list>
#include <memory>
#include <optional>
#include <thread>
#include <utility>

#include "tests/support/fake_driver_parts.hpp"

namespace jitney::testing::fake {

/// A place in a stream's queue.
struct Marker {
  CUstream stream;
  bool reached = false;
  std::chrono::steady_clock::time_point time;
};

struct Task {
  Work work;
  std::shared_ptr<Marker> after;
};

struct Capture {
  CUstream origin;
  CUstreamCaptureMode mode;
  std::thread::id thread = std::this_thread::get_id();
  std::vector<Work> steps;
  bool invalidated = false;
};

}  // namespace jitney::testing::fake

struct CUstream_st {
  unsigned long long id = 0;
  CUcontext context = nullptr;  // none for the default stream, which each context has
  std::deque<jitney::testing::fake::Task> queue;
  bool stalled = false;
  bool destroyed = false;
  std::shared_ptr<jitney::testing::fake::Capture> capture;
  bool unjoined = false;  // it has captured work that no other stream waits for
};

struct CUevent_st {
  CUcontext context;
  std::shared_ptr<jitney::testing::fake::Marker> marker;
  std::weak_ptr<jitney::testing::fake::Capture> capture;
};

namespace jitney::testing::fake {
namespace {

thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
std::optional<std::chrono::steady_clock::time_point> set_time;

// The first is the default stream. None is ever removed, since its work outlives its handle.
std::list<CUstream_st>& streams() {
  static auto* const all = new std::list<CUstream_st>(1);
  return *all;
}

CUstream_st& resolve(CUstream stream) {
  const bool is_default =
      stream == nullptr || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
  return is_default ? streams().front() : *stream;
}

CUcontext context_of(CUstream stream) {
  CUcontext own = resolve(stream).context;
  return own != nullptr ? own : current_context();
}

void run_next(CUstream_st& stream) {
  const Task task = std::move(stream.queue.front());
  stream.queue.pop_front();
  while (task.after && !task.after->reached) run_next(*task.after->stream);
  if (task.work) task.work();
}

void run_what_is_ready() {
  const auto is_ready = [](const CUstream_st& stream) {
    if (stream.stalled || stream.queue.empty()) return false;
    return !stream.queue.front().after || stream.queue.front().after->reached;
  };
  for (;;) {
    const auto ready = std::ranges::find_if(streams(), is_ready);
    if (ready == streams().end()) return;
    run_next(*ready);
  }
}

CUresult invalidate(Capture& capture) {
  capture.invalidated = true;
  return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

// Like the real driver, it gives a destroyed stream's handle to a new one.
CUresult create_stream(CUstream* handle, unsigned /*flags*/) {
  static unsigned long long last_id = 0;
  if (current_ordinal() < 0) return CUDA_ERROR_INVALID_CONTEXT;
  const auto spent = std::ranges::find_if(streams(), [](const CUstream_st& stream) {
    return stream.destroyed && stream.queue.empty() && !stream.capture;
  });
  *handle = spent != streams().end() ? &*spent : &streams().emplace_back();
  **handle = {.id = ++last_id, .context = current_context()};
  ++resources().streams;
  return CUDA_SUCCESS;
}

CUresult synchronize_stream(CUstream handle) {
  CUstream_st& stream = resolve(handle);
  if (stream.capture) return invalidate(*stream.capture);
  if (const CUresult result = check_no_capture_forbids()) return result;
  while (!stream.queue.empty()) run_next(stream);
  run_what_is_ready();
  return CUDA_SUCCESS;
}

CUresult record_event(CUevent event, CUstream handle) {
  if (event->context != context_of(handle)) return CUDA_ERROR_INVALID_HANDLE;
  CUstream_st& stream = resolve(handle);
  event->marker = std::make_shared<Marker>(Marker{&stream});
  event->capture = stream.capture;
  if (stream.capture) return CUDA_SUCCESS;
  return submit(handle, [marker = event->marker] {
    marker->reached = true;
    marker->time = set_time.value_or(std::chrono::steady_clock::now());
  });
}

CUresult wait_for_event(CUstream handle, CUevent event, unsigned /*flags*/) {
  CUstream_st& stream = resolve(handle);
  if (const std::shared_ptr<Capture> capture = event->capture.lock()) {
    stream.capture = capture;
    if (event->marker->stream != &stream) event->marker->stream->unjoined = false;
    return CUDA_SUCCESS;
  }
  if (stream.capture && event->marker) {
    stream.capture->invalidated = true;
    return CUDA_ERROR_STREAM_CAPTURE_ISOLATION;
  }
  stream.queue.push_back({.after = event->marker});
  run_what_is_ready();
  return CUDA_SUCCESS;
}

CUresult synchronize_event(CUevent event) {
  if (const std::shared_ptr<Capture> capture = event->capture.lock()) return invalidate(*capture);
  if (const CUresult result = check_no_capture_forbids()) return result;
  if (!event->marker || event->marker->reached) return CUDA_SUCCESS;
  while (!event->marker->reached) run_next(*event->marker->stream);
  run_what_is_ready();
  return CUDA_SUCCESS;
}

CUresult elapsed_time(float* milliseconds, CUevent start, CUevent end) {
  if (!start->marker || !end->marker) return CUDA_ERROR_INVALID_HANDLE;
  if (!start->marker->reached || !end->marker->reached) return CUDA_ERROR_NOT_READY;
  *milliseconds =
      std::chrono::duration<float, std::milli>(end->marker->time - start->marker->time).count();
  return CUDA_SUCCESS;
}

CUresult begin_capture(CUstream handle, CUstreamCaptureMode mode) {
  if (handle == nullptr || handle == CU_STREAM_LEGACY) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  CUstream_st& stream = resolve(handle);
  if (stream.capture) return CUDA_ERROR_ILLEGAL_STATE;
  stream.capture = std::make_shared<Capture>(Capture{&stream, mode});
  ++resources().captures;
  return CUDA_SUCCESS;
}

CUresult end_capture(CUstream handle, CUgraph* graph) {
  const std::shared_ptr<Capture> capture = resolve(handle).capture;
  *graph = nullptr;
  if (!capture) return CUDA_ERROR_ILLEGAL_STATE;
  if (capture->origin != &resolve(handle)) return CUDA_ERROR_STREAM_CAPTURE_UNMATCHED;
  bool unjoined = false;
  for (CUstream_st& stream : streams()) {
    if (stream.capture != capture) continue;
    unjoined |= std::exchange(stream.unjoined, false) && &stream != capture->origin;
    stream.capture.reset();
  }
  --resources().captures;
  if (capture->invalidated) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  if (unjoined) return CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
  *graph = make_chain(capture->steps);
  return CUDA_SUCCESS;
}

void define_events(Driver& table) {
  define<&Driver::EventCreate>(table, [](CUevent* event, unsigned) {
    if (current_ordinal() < 0) return CUDA_ERROR_INVALID_CONTEXT;
    *event = new CUevent_st{current_context()};
    ++resources().events;
    return CUDA_SUCCESS;
  });
  define<&Driver::EventDestroy>(table, [](CUevent event) {
    delete event;
    --resources().events;
    return CUDA_SUCCESS;
  });
  define<&Driver::EventRecord>(table, record_event);
  define<&Driver::EventSynchronize>(table, synchronize_event);
  define<&Driver::EventElapsedTime>(table, elapsed_time);
}

void define_capture(Driver& table) {
  define<&Driver::StreamBeginCapture>(table, begin_capture);
  define<&Driver::StreamEndCapture>(table, end_capture);
  define<&Driver::StreamIsCapturing>(table, [](CUstream stream, CUstreamCaptureStatus* status) {
    *status =
        is_capturing(stream) ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
  });
  define<&Driver::ThreadExchangeStreamCaptureMode>(table, [](CUstreamCaptureMode* mode) {
    std::swap(*mode, thread_mode);
    return CUDA_SUCCESS;
  });
}

}  // namespace

CUresult check_no_capture_forbids() {
  if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return CUDA_SUCCESS;
  for (const CUstream_st& stream : streams()) {
    if (!stream.capture) continue;
    Capture& capture = *stream.capture;
    const bool forbids = capture.thread == std::this_thread::get_id()
                             ? capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED
                             : capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
                                   thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
    if (forbids) return invalidate(capture);
  }
  return CUDA_SUCCESS;
}

bool is_capturing(CUstream stream) {
  return resolve(stream).capture != nullptr;
}

CUresult submit(CUstream handle, Work work) {
  CUstream_st& stream = resolve(handle);
  if (!stream.capture) {
    stream.queue.push_back({std::move(work)});
    run_what_is_ready();
    return CUDA_SUCCESS;
  }
  if (stream.capture->invalidated) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  stream.capture->steps.push_back(std::move(work));
  stream.unjoined = true;
  return CUDA_SUCCESS;
}

void finish_all_work() {
  for (CUstream_st& stream : streams()) {
    while (!stream.queue.empty()) run_next(stream);
  }
}

void enqueue(CUstream stream, Work work) {
  const auto lock = lock_driver();
  if (const CUresult result = submit(stream, std::move(work))) {
    core::cuda::fail_call("enqueue", result);
  }
}

void pass_time(double microseconds) {
  const auto lock = lock_driver();
  set_time = set_time.value_or(std::chrono::steady_clock::now()) +
             std::chrono::nanoseconds(static_cast<int64_t>(1e3 * microseconds));
}

void stall(CUstream stream) {
  const auto lock = lock_driver();
  resolve(stream).stalled = true;
}

void stall_all_but(CUstream stream) {
  const auto lock = lock_driver();
  for (CUstream_st& other : streams()) other.stalled = &other != &resolve(stream) && other.id != 0;
}

void resume(CUstream stream) {
  const auto lock = lock_driver();
  resolve(stream).stalled = false;
  run_what_is_ready();
}

void define_streams(Driver& table) {
  define<&Driver::StreamCreate>(table, create_stream);
  define<&Driver::StreamCreateWithPriority>(
      table, [](CUstream* handle, unsigned flags, int) { return create_stream(handle, flags); });
  define<&Driver::StreamDestroy>(table, [](CUstream stream) {
    stream->destroyed = true;
    --resources().streams;
    return CUDA_SUCCESS;
  });
  define<&Driver::StreamGetCtx>(table, [](CUstream stream, CUcontext* context) {
    *context = context_of(stream);
    return *context != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
  });
  // A green context is stood for by the stream's own.
  define<&Driver::StreamGetGreenCtx>(table, [](CUstream stream, CUgreenCtx* green) {
    *green = reinterpret_cast<CUgreenCtx>(context_of(stream));
    return CUDA_SUCCESS;
  });
  define<&Driver::CtxFromGreenCtx>(table, [](CUcontext* context, CUgreenCtx green) {
    *context = reinterpret_cast<CUcontext>(green);
    return CUDA_SUCCESS;
  });
  define<&Driver::StreamGetId>(table, [](CUstream stream, unsigned long long* id) {
    *id = resolve(stream).id;
    return CUDA_SUCCESS;
  });
  define<&Driver::StreamSynchronize>(table, synchronize_stream);
  define<&Driver::StreamWaitEvent>(table, wait_for_event);
  define_events(table);
  define_capture(table);
}

}  // namespace jitney::testing::fake
