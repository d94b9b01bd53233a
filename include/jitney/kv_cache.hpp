// The KV cache, for C++. kv_cache.h has the details.
#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include <jitney/kv_cache.h>
#include <jitney/runtime.hpp>

JITNEY_BEGIN_NAMESPACE

class KvCache {
 public:
  struct Sizes {
    int64_t host_bytes;
    int64_t gpu_bytes;
  };

  static Sizes sizes(jitney_kv_cache_options options) {
    Sizes sizes{};
    options.struct_size = sizeof options;
    check(jitney_kv_cache_sizes(&options, &sizes.host_bytes, &sizes.gpu_bytes));
    return sizes;
  }

  KvCache(Runtime& runtime, jitney_kv_cache_options options, jitney_stream stream) {
    jitney_kv_cache* cache = nullptr;
    options.struct_size = sizeof options;
    check(jitney_kv_cache_create(runtime.get(), &options, stream, &cache));
    handle_.reset(cache);
  }

  [[nodiscard]] jitney_kv_cache* get() const noexcept { return handle_.get(); }
  [[nodiscard]] const jitney_kv_cache_info& info() const {
    return *jitney_kv_cache_describe(get());
  }
  [[nodiscard]] std::span<const jitney_kv_layer* const> layers() const {
    return {info().layers, static_cast<std::size_t>(info().layer_count)};
  }
  [[nodiscard]] const jitney_kv_cache_state& status() const {
    return *jitney_kv_cache_status(get());
  }

  [[nodiscard]] int64_t admit(int64_t prompt_length, int64_t max_length,
                              jitney_stream stream) const {
    int64_t request = 0;
    check(jitney_kv_cache_admit(get(), prompt_length, max_length, stream, &request));
    return request;
  }
  void reserve(int64_t request, int64_t max_length, jitney_stream stream) const {
    check(jitney_kv_cache_reserve(get(), request, max_length, stream));
  }
  void extend(int64_t request, int64_t length, int64_t new_length, jitney_stream stream) const {
    check(jitney_kv_cache_extend(get(), request, length, new_length, stream));
  }
  void truncate(int64_t request, int64_t length, jitney_stream stream) const {
    check(jitney_kv_cache_truncate(get(), request, length, stream));
  }
  [[nodiscard]] int64_t fork(int64_t request, int64_t length, int64_t max_length,
                             jitney_stream stream) const {
    int64_t child = 0;
    check(jitney_kv_cache_fork(get(), request, length, max_length, stream, &child));
    return child;
  }
  void park(int64_t request, int64_t length, jitney_stream stream) const {
    check(jitney_kv_cache_park(get(), request, length, stream));
  }
  void resume(int64_t request, jitney_stream stream) const {
    check(jitney_kv_cache_resume(get(), request, stream));
  }
  void release(int64_t request, jitney_stream stream) const {
    check(jitney_kv_cache_release(get(), request, stream));
  }

  void store_prompt(int64_t request, int64_t start, jitney_kv_tokens tokens,
                    jitney_stream stream) const {
    tokens.struct_size = sizeof tokens;
    check(jitney_kv_cache_store_prompt(get(), request, start, &tokens, stream));
  }
  void read(jitney_kv_read_args args, jitney_stream stream) const {
    args.struct_size = sizeof args;
    check(jitney_kv_cache_read(get(), &args, stream));
  }

 private:
  struct Destroy {
    void operator()(jitney_kv_cache* cache) const noexcept { jitney_kv_cache_destroy(cache); }
  };

  std::unique_ptr<jitney_kv_cache, Destroy> handle_;
};

/// A decode step on one stream. One that is destroyed before its end() is abandoned.
class KvStep {
 public:
  using Part = std::optional<jitney_kv_part>;
  /// The tokens must stay valid until the next callback.
  using Select = std::function<const jitney_tensor*(jitney_kv_part)>;
  using Attend = std::function<void(jitney_kv_part)>;

  KvStep(const KvCache& cache, jitney_kv_step_args args, jitney_stream stream)
      : cache_(cache.get()), stream_(stream) {
    args.struct_size = sizeof args;
    check(jitney_kv_step_begin(cache_, &args, stream));
  }
  KvStep(const KvStep&) = delete;
  KvStep& operator=(const KvStep&) = delete;
  ~KvStep() {
    if (!ended_) jitney_kv_step_abandon(cache_, stream_);
  }

  void store(jitney_kv_tokens tokens, Part part = {}) const {
    tokens.struct_size = sizeof tokens;
    check(jitney_kv_step_store(cache_, part ? &*part : nullptr, &tokens, stream_));
  }
  void locations(const jitney_tensor* rows, const jitney_tensor* index_keys = nullptr) const {
    check(jitney_kv_step_locations(cache_, rows, index_keys, stream_));
  }
  void load(jitney_kv_load_args args, Part part = {}) const {
    args.struct_size = sizeof args;
    check(jitney_kv_step_load(cache_, part ? &*part : nullptr, &args, stream_));
  }
  void start_load(jitney_kv_load_args args, Part part = {}) const {
    args.struct_size = sizeof args;
    check(jitney_kv_step_start_load(cache_, part ? &*part : nullptr, &args, stream_));
  }
  void wait(int64_t layer, Part part = {}) const {
    check(jitney_kv_step_wait(cache_, part ? &*part : nullptr, layer, stream_));
  }

  /// Passes on what the functions throw.
  void attend(int64_t layer, const jitney_tensor* rows, const Select& select, const Attend& attend,
              int64_t parts = 0) const {
    Callbacks callbacks{select, attend, nullptr};
    const auto args = detail::with_size<jitney_kv_attend_args>({.layer = layer,
                                                                .rows = rows,
                                                                .select = Callbacks::on_select,
                                                                .attend = Callbacks::on_attend,
                                                                .user_data = &callbacks,
                                                                .parts = parts});
    const jitney_status status = jitney_kv_step_attend(cache_, &args, stream_);
    if (callbacks.thrown) std::rethrow_exception(callbacks.thrown);
    check(status);
  }

  void end() {
    check(jitney_kv_step_end(cache_, stream_));
    ended_ = true;
  }

 private:
  struct Callbacks {
    template <class Call>
    static int32_t run(void* address, Call call) noexcept {
      auto& self = *static_cast<Callbacks*>(address);
      try {
        call(self);
        return 0;
      } catch (...) {
        self.thrown = std::current_exception();
        return 1;
      }
    }
    static int32_t on_select(void* address, jitney_kv_part part, const jitney_tensor** tokens) {
      return run(address, [&](const Callbacks& self) { *tokens = self.select(part); });
    }
    static int32_t on_attend(void* address, jitney_kv_part part) {
      return run(address, [&](const Callbacks& self) { self.attend(part); });
    }

    const Select& select;
    const Attend& attend;
    std::exception_ptr thrown;
  };

  jitney_kv_cache* cache_;
  jitney_stream stream_;
  bool ended_ = false;
};

JITNEY_END_NAMESPACE
