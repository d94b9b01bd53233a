#include "runtime/kv_cache/kv_cache.hpp"

#include <jitney/kv_cache.h>

#include "runtime/capi/handles.hpp"
#include "runtime/cuda/relaxed_scope.hpp"

using namespace jitney::core;

struct jitney_kv_cache : kv::KvCache {
  using KvCache::KvCache;
};

namespace {

const cuda::Device& device_for(const jitney_kv_cache_options& options) {
  if (const std::optional<int> ordinal = cuda::ordinal_of(options.device))
    return cuda::device(*ordinal);
  if (options.gpu_memory == nullptr) return cuda::current_device();
  return cuda::device(TensorArg("gpu_memory", options.gpu_memory).expect_gpu());
}

using Turn = kv::KvCache::Turn;

template <Turn kTurn = Turn::between_steps, class Call>
jitney_status in_turn(std::string_view name, jitney_kv_cache* cache, jitney_stream stream,
                      Call call) {
  return guarded(name, [&] { required(cache, "cache").in_turn(kTurn, stream, call); });
}

template <class Call>
jitney_status in_step(std::string_view name, jitney_kv_cache* cache, Call call) {
  return guarded(name, [&] { required(cache, "cache").in_step(call); });
}

}  // namespace

jitney_status jitney_kv_cache_sizes(const jitney_kv_cache_options* options, int64_t* host_bytes,
                                    int64_t* gpu_bytes) {
  return guarded("kv_cache_sizes", [&] {
    const kv::Geometry geometry(read_struct(options, "options"));
    required(host_bytes, "host_bytes") = geometry.host_bytes;
    required(gpu_bytes, "gpu_bytes") = geometry.gpu_bytes;
  });
}

jitney_status jitney_kv_cache_create(jitney_runtime* runtime,
                                     const jitney_kv_cache_options* options, jitney_stream stream,
                                     jitney_kv_cache** cache) {
  return guarded("kv_cache_create", [&] {
    required(cache, "cache") = nullptr;
    std::shared_ptr<Runtime> owner = share(runtime);
    const jitney_kv_cache_options given = read_struct(options, "options");
    const cuda::Device& device = device_for(given);
    const cuda::RelaxedScope relaxed(device);
    cuda::expect_stream_on(device, stream);
    if (cuda::is_capturing(stream)) fail(JITNEY_ERROR_STATE, "the stream is being captured");
    *cache = new jitney_kv_cache(std::move(owner), given, device, stream);
  });
}

void jitney_kv_cache_destroy(jitney_kv_cache* cache) {
  if (cache == nullptr || !cache->is_of_this_process()) return;
  const cuda::RelaxedScope relaxed(cache->device());
  delete cache;
}

const jitney_kv_cache_info* jitney_kv_cache_describe(const jitney_kv_cache* cache) {
  return cache != nullptr ? &cache->info() : nullptr;
}

const jitney_kv_cache_state* jitney_kv_cache_status(jitney_kv_cache* cache) {
  return cache != nullptr ? &cache->status() : nullptr;
}

jitney_status jitney_kv_cache_admit(jitney_kv_cache* cache, int64_t prompt_length,
                                    int64_t max_length, jitney_stream stream, int64_t* request) {
  return in_turn("kv_cache_admit", cache, stream, [&](kv::Requests& requests) {
    int64_t& number = required(request, "request");
    number = requests.admit(prompt_length, max_length, stream);
  });
}

jitney_status jitney_kv_cache_reserve(jitney_kv_cache* cache, int64_t request, int64_t max_length,
                                      jitney_stream stream) {
  return in_turn("kv_cache_reserve", cache, stream,
                 [&](kv::Requests& requests) { requests.reserve(request, max_length, stream); });
}

jitney_status jitney_kv_cache_extend(jitney_kv_cache* cache, int64_t request, int64_t length,
                                     int64_t new_length, jitney_stream stream) {
  return in_turn("kv_cache_extend", cache, stream, [&](kv::Requests& requests) {
    requests.extend(request, length, new_length, stream);
  });
}

jitney_status jitney_kv_cache_truncate(jitney_kv_cache* cache, int64_t request, int64_t length,
                                       jitney_stream stream) {
  return in_turn("kv_cache_truncate", cache, stream,
                 [&](kv::Requests& requests) { requests.truncate(request, length, stream); });
}

jitney_status jitney_kv_cache_fork(jitney_kv_cache* cache, int64_t request, int64_t length,
                                   int64_t max_length, jitney_stream stream, int64_t* child) {
  return in_turn("kv_cache_fork", cache, stream, [&](kv::Requests& requests) {
    int64_t& number = required(child, "child");
    number = requests.fork(request, length, max_length, stream);
  });
}

jitney_status jitney_kv_cache_park(jitney_kv_cache* cache, int64_t request, int64_t length,
                                   jitney_stream stream) {
  return in_turn("kv_cache_park", cache, stream,
                 [&](kv::Requests& requests) { requests.park(request, length, stream); });
}

jitney_status jitney_kv_cache_resume(jitney_kv_cache* cache, int64_t request,
                                     jitney_stream stream) {
  return in_turn("kv_cache_resume", cache, stream,
                 [&](kv::Requests& requests) { requests.resume(request, stream); });
}

jitney_status jitney_kv_cache_release(jitney_kv_cache* cache, int64_t request,
                                      jitney_stream stream) {
  return in_turn<Turn::despite_faults>(
      "kv_cache_release", cache, stream,
      [&](kv::Requests& requests) { requests.release(request, stream); });
}

jitney_status jitney_kv_cache_store_prompt(jitney_kv_cache* cache, int64_t request, int64_t start,
                                           const jitney_kv_tokens* tokens, jitney_stream stream) {
  return in_turn<Turn::any_time>(
      "kv_cache_store_prompt", cache, stream, [&](kv::Requests& requests) {
        requests.store_prompt(request, start, read_struct(tokens, "tokens"), stream);
      });
}

jitney_status jitney_kv_cache_read(jitney_kv_cache* cache, const jitney_kv_read_args* args,
                                   jitney_stream stream) {
  return guarded("kv_cache_read",
                 [&] { required(cache, "cache").read(read_struct(args, "args"), stream); });
}

jitney_status jitney_kv_step_begin(jitney_kv_cache* cache, const jitney_kv_step_args* args,
                                   jitney_stream stream) {
  return guarded("kv_step_begin",
                 [&] { required(cache, "cache").begin_step(read_struct(args, "args"), stream); });
}

jitney_status jitney_kv_step_store(jitney_kv_cache* cache, const jitney_kv_part* part,
                                   const jitney_kv_tokens* tokens, jitney_stream stream) {
  return in_step("kv_step_store", cache,
                 [&](kv::Step& step) { step.store(part, read_struct(tokens, "tokens"), stream); });
}

jitney_status jitney_kv_step_locations(jitney_kv_cache* cache, const jitney_tensor* rows,
                                       const jitney_tensor* index_keys, jitney_stream stream) {
  return in_step("kv_step_locations", cache,
                 [&](kv::Step& step) { step.locations(rows, index_keys, stream); });
}

jitney_status jitney_kv_step_load(jitney_kv_cache* cache, const jitney_kv_part* part,
                                  const jitney_kv_load_args* args, jitney_stream stream) {
  return in_step("kv_step_load", cache,
                 [&](kv::Step& step) { step.load(part, read_struct(args, "args"), stream); });
}

jitney_status jitney_kv_step_start_load(jitney_kv_cache* cache, const jitney_kv_part* part,
                                        const jitney_kv_load_args* args, jitney_stream stream) {
  return in_step("kv_step_start_load", cache,
                 [&](kv::Step& step) { step.start_load(part, read_struct(args, "args"), stream); });
}

jitney_status jitney_kv_step_wait(jitney_kv_cache* cache, const jitney_kv_part* part, int64_t layer,
                                  jitney_stream stream) {
  return in_step("kv_step_wait", cache, [&](kv::Step& step) { step.wait(part, layer, stream); });
}

jitney_status jitney_kv_step_attend(jitney_kv_cache* cache, const jitney_kv_attend_args* args,
                                    jitney_stream stream) {
  return in_step("kv_step_attend", cache,
                 [&](kv::Step& step) { step.attend(read_struct(args, "args"), stream); });
}

jitney_status jitney_kv_step_end(jitney_kv_cache* cache, jitney_stream stream) {
  return in_step("kv_step_end", cache, [&](kv::Step& step) { step.end(stream); });
}

jitney_status jitney_kv_step_abandon(jitney_kv_cache* cache, jitney_stream stream) {
  return in_step("kv_step_abandon", cache, [&](kv::Step& step) { step.abandon(stream); });
}
