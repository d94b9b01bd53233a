// Keeps an executor's work in the order of its calls, on whichever streams, and in order with that
// of the executors that share its buffers.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "runtime/cuda/resources.hpp"
#include "runtime/graph/shared_buffers.hpp"

namespace jitney::core {

/// Marks the end of an executor's latest work. It keeps no stream, as callers may destroy theirs.
class Fence {
 public:
  cuda::Event event = cuda::make_event();
  std::optional<unsigned long long> stream_id;
};

class Timeline {
 public:
  /// Work that is enqueued during a turn follows that of all earlier turns.
  class Turn {
   public:
    /// Refuses a stream that is being captured, or is not of the current context's GPU.
    Turn(Timeline& timeline, CUstream stream);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    /// Also ends a turn that failed half way, whose work is on the stream all the same.
    ~Turn();

    /// Ends the turn, and reports what the driver has to say.
    void finish();

    void note_inputs_written();
    /// Whether no other executor has written a shared buffer since this one did.
    [[nodiscard]] bool inputs_intact() const;

   private:
    void wait_for(const Fence& fence) const;
    CUresult mark_end();
    void unlock();

    Timeline& timeline_;
    CUstream stream_;
    unsigned long long stream_id_ = 0;
    bool ended_ = false;
  };

  Timeline() = default;
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;
  ~Timeline();

  /// From now on, takes turns with the other users of `entry`. Not during a turn.
  void share(const std::shared_ptr<BufferEntry>& entry);

  /// Waits for the last turn's work. A failure is ignored, since only clean-up follows.
  void drain() const;

 private:
  std::shared_ptr<Fence> fence_ = std::make_shared<Fence>();
  std::vector<std::shared_ptr<BufferEntry>> shared_;  // by address, which is the order of locking
};

}  // namespace jitney::core
