// A decode step. The host checks that each layer is stored and waited for before it is read, and
// the GPU checks the requests. include/jitney/kv_cache.h says what the calls do.
#pragma once

#include <forward_list>
#include <vector>

#include "runtime/kv_cache/swap_in.hpp"

namespace jitney::core::kv {

class Step {
 public:
  explicit Step(const Backend& backend);

  [[nodiscard]] bool is_open() const { return open_; }

  void begin(const jitney_kv_step_args& args, CUstream stream);
  void store(const jitney_kv_part* given_part, const jitney_kv_tokens& given, CUstream stream);
  void locations(const jitney_tensor* rows, const jitney_tensor* keys, CUstream stream);
  void load(const jitney_kv_part* given_part, const jitney_kv_load_args& args, CUstream stream);
  void start_load(const jitney_kv_part* given_part, const jitney_kv_load_args& args,
                  CUstream stream);
  void wait(const jitney_kv_part* given_part, int64_t number, CUstream stream);
  void attend(const jitney_kv_attend_args& args, CUstream stream);
  void end(CUstream stream);
  void abandon(CUstream stream);

 private:
  /// The rows of the batch for which a layer has had each call.
  struct Progress {
    Coverage rows;
    Coverage keys;
    Coverage loaded;
    Coverage unawaited;  // since its group's load began
    bool masked;         // no store has ignored that a row may add nothing
  };

  [[nodiscard]] Span part_of(const jitney_kv_part* given) const;
  [[nodiscard]] bool is_stored(int layer, Span part) const;
  void expect_stored(int layer, Span part) const;
  template <class T>
  [[nodiscard]] kernels::Selections<T> selections_of(std::string_view name,
                                                     const jitney_tensor* view, Span part) const;

  const StepMemory& memory_for(int64_t batch);
  [[nodiscard]] Locations mask(const jitney_tensor* where, Span part, CUstream stream) const;
  void locate(LocateParams params, CUstream stream) const;
  void start_given(Span part, const jitney_kv_load_args& args, bool deferred, CUstream stream);
  void start(int layer, Load load, CUstream stream);
  void wait_for(int layer, Span part, CUstream stream);
  void close(Ending ending, CUstream stream);

  const Backend& backend_;
  const Geometry& geometry_;
  /// The largest comes first. Graphs may still use the others.
  std::forward_list<StepMemory> memories_;
  SwapIn swap_in_;
  cuda::Event closed_ = cuda::make_event();  // the last eager step, whose memory the next reuses

  bool open_ = false;
  bool captured_ = false;
  int64_t batch_ = 0;
  std::vector<Progress> progress_;
};

}  // namespace jitney::core::kv
