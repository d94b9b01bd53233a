// The KV cache, and its requests' lives.
#include "runtime/python/binding/kv_cache.hpp"

namespace jitney::python {
namespace {

int32_t scale_format_of(Arguments& args) {
  if (args.skip_none()) return JITNEY_KV_SCALE_DEFAULT;
  return args.choice("scale_format", {"fp32", "ue8m0"}) == 0 ? JITNEY_KV_SCALE_FP32
                                                             : JITNEY_KV_SCALE_UE8M0;
}

struct Options {
  explicit Options(Arguments& args)
      : config(args.text("config")), config_json(args.text("config")) {
    fields = {.config = config_json.empty() ? config.c_str() : nullptr,
              .config_json = config_json.empty() ? nullptr : config_json.c_str(),
              .max_requests = args.integer("max_requests"),
              .max_length = args.integer("max_length"),
              .queries = args.integer("queries", 1),
              .first_layer = args.integer("layers", 0),
              .end_layer = args.positive_or_none("layers"),
              .host_tokens = args.positive_or_none("host_tokens"),
              .extent_tokens = args.positive_or_none("extent_tokens"),
              .hot_buffer_size = args.positive_or_none("hot_buffer_size"),
              .gpu_bytes = args.positive_or_none("gpu_bytes"),
              .index_tokens = args.positive_or_none("index_tokens"),
              .index_keys = args.choice("index_keys", {"False", "True", "mxfp8", "fp32"}),
              .dtype = args.choice("dtype", {"fp8", "bf16"}),
              .scale_format = scale_format_of(args),
              .policy = args.choice("policy", {"lru", "frequency"}),
              .rank = args.integer<int32_t>("rank"),
              .ranks = args.integer<int32_t>("ranks", 1),
              .timeout_ms = args.positive_or_none("timeout")};
  }

  std::string config;
  std::string config_json;
  jitney_kv_cache_options fields;
};

Object sizes(Arguments& args) {
  const KvCache::Sizes bytes = KvCache::sizes(Options(args).fields);
  return own(Py_BuildValue("(LL)", bytes.host_bytes, bytes.gpu_bytes));
}

Object create(Arguments& args) {
  Options options(args);
  Object empty_tensor = share(args.object());
  Object host_memory = share(args.object());
  Object gpu_memory = share(args.object());
  BorrowedTensor on_host;
  if (host_memory.get() != Py_None) {
    on_host.borrow("host_memory", host_memory.get());
    on_host.expect_writable();
    options.fields.host_memory = on_host.view();
  }
  const BorrowedTensor on_gpu("gpu_memory", gpu_memory.get());
  options.fields.gpu_memory = on_gpu.view();
  jitney_stream stream = on_gpu.current_stream();
  const std::shared_ptr<Runtime> runtime = current_runtime();
  KvCache cache = without_gil([&] { return KvCache(*runtime, options.fields, stream); });
  return to_handle(std::make_unique<CacheHandle>(CacheHandle{
      std::move(empty_tensor), std::move(host_memory), std::move(gpu_memory), std::move(cache)}));
}

/// An address, the bits of an element, and a shape.
Object place_of(const jitney_tensor* tensor) {
  if (tensor == nullptr) return none();
  const Object shape = to_list({tensor->shape, static_cast<std::size_t>(tensor->ndim)});
  return own(
      Py_BuildValue("(NiO)", PyLong_FromVoidPtr(tensor->data), tensor->dtype.bits, shape.get()));
}

Object describe(Arguments& args) {
  const KvCache& cache = args.handle<CacheHandle>().cache;
  const Object layers = own(PyList_New(0));
  for (const jitney_kv_layer* layer : cache.layers()) {
    const Object fields =
        own(Py_BuildValue("(LLOO)", layer->number, layer->group, place_of(layer->pool).get(),
                          place_of(layer->index_keys).get()));
    if (PyList_Append(layers.get(), fields.get()) != 0) throw PythonError{};
  }
  const jitney_kv_cache_info& info = cache.info();
  return own(Py_BuildValue(
      "{sLsLsLsLsOsOsO}", "top_k", info.top_k, "hot_buffer_size", info.hot_buffer_size, "row_bytes",
      info.row_bytes, "row_values", info.row_values, "layers", layers.get(), "block_table",
      place_of(info.block_table).get(), "counters", place_of(info.counters).get()));
}

Object status(Arguments& args) {
  const KvCache& cache = args.handle<CacheHandle>().cache;
  const auto requests = args.integer<std::size_t>("max_requests", 0);
  const auto groups = static_cast<std::size_t>(cache.info().group_count);
  const jitney_kv_cache_state& state = cache.status();
  return own(
      Py_BuildValue("(LLLOOOO)", state.free_requests, state.free_host_tokens,
                    state.free_index_tokens, to_list({state.slots, requests}).get(),
                    to_list({state.broken, static_cast<std::size_t>(state.broken_count)}).get(),
                    to_list({state.hits, groups}).get(), to_list({state.misses, groups}).get()));
}

Object admit(Arguments& args) {
  const CacheHandle& handle = args.handle<CacheHandle>();
  const int64_t prompt_length = args.integer("prompt_length");
  const int64_t max_length = args.positive_or_none("max_length");
  return own(PyLong_FromLongLong(handle.cache.admit(prompt_length, max_length, handle.stream())));
}

Object fork(Arguments& args) {
  const CacheHandle& handle = args.handle<CacheHandle>();
  const int64_t request = args.integer("request");
  const int64_t length = args.integer("length");
  const int64_t max_length = args.positive_or_none("max_length");
  return own(PyLong_FromLongLong(handle.cache.fork(request, length, max_length, handle.stream())));
}

Object extend(Arguments& args) {
  const CacheHandle& handle = args.handle<CacheHandle>();
  const int64_t request = args.integer("request");
  const int64_t length = args.integer("length");
  handle.cache.extend(request, length, args.integer("new_length"), handle.stream());
  return none();
}

template <void (KvCache::*kCall)(int64_t, int64_t, jitney_stream) const>
Object with_length(Arguments& args) {
  const CacheHandle& handle = args.handle<CacheHandle>();
  const int64_t request = args.integer("request");
  (handle.cache.*kCall)(request, args.integer("length"), handle.stream());
  return none();
}

template <void (KvCache::*kCall)(int64_t, jitney_stream) const>
Object with_request(Arguments& args) {
  const CacheHandle& handle = args.handle<CacheHandle>();
  (handle.cache.*kCall)(args.integer("request"), handle.stream());
  return none();
}

Object store_prompt(Arguments& args) {
  const CacheHandle& handle = args.handle<CacheHandle>();
  const int64_t request = args.integer("request");
  const int64_t start = args.integer("start");
  OpCall<4> call(args);
  const jitney_kv_tokens tokens = tokens_from(args, call);
  return call.run([&] {
    return jitney_kv_cache_store_prompt(handle.cache.get(), request, start, &tokens,
                                        handle.stream());
  });
}

Object read(Arguments& args) {
  const CacheHandle& handle = args.handle<CacheHandle>();
  OpCall<3> call(args);
  const auto fields = detail::with_size<jitney_kv_read_args>({.layer = args.integer("layer"),
                                                              .out = call.output("out"),
                                                              .request = args.integer("request"),
                                                              .start = args.integer("start"),
                                                              .tokens = call.input("tokens"),
                                                              .rows = call.input("rows")});
  return call.run(
      [&] { return jitney_kv_cache_read(handle.cache.get(), &fields, handle.stream()); });
}

}  // namespace

Methods kv_cache_methods() {
  return {method<sizes>("kv_sizes"),
          method<create>("kv_create"),
          method<describe>("kv_describe"),
          method<status>("kv_status"),
          method<admit>("kv_admit"),
          method<with_length<&KvCache::reserve>>("kv_reserve"),
          method<extend>("kv_extend"),
          method<with_length<&KvCache::truncate>>("kv_truncate"),
          method<fork>("kv_fork"),
          method<with_length<&KvCache::park>>("kv_park"),
          method<with_request<&KvCache::resume>>("kv_resume"),
          method<with_request<&KvCache::release>>("kv_release"),
          method<store_prompt>("kv_store_prompt"),
          method<read>("kv_read")};
}

}  // namespace jitney::python
