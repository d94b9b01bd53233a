// A decode step of the KV cache.
#include "runtime/python/binding/kv_cache.hpp"

namespace jitney::python {
namespace {

jitney_kv_part part_from(Arguments& args) {
  return {.first = args.integer("part"), .count = args.integer("part")};
}

Object begin(Arguments& args) {
  const CacheHandle& handle = args.handle<CacheHandle>();
  OpCall<3> call(args);
  const auto fields =
      detail::with_size<jitney_kv_step_args>({.requests = call.input("requests"),
                                              .lengths = call.input("lengths"),
                                              .num_real_reqs = call.input("num_real_reqs"),
                                              .no_side_stream = args.flag() ? 0 : 1});
  return call.run(
      [&] { return jitney_kv_step_begin(handle.cache.get(), &fields, handle.stream()); });
}

Object store(Arguments& args) {
  const CacheHandle& handle = args.handle<CacheHandle>();
  const jitney_kv_part part = part_from(args);
  OpCall<4> call(args);
  const jitney_kv_tokens tokens = tokens_from(args, call);
  return call.run(
      [&] { return jitney_kv_step_store(handle.cache.get(), &part, &tokens, handle.stream()); });
}

Object locations(Arguments& args) {
  const CacheHandle& handle = args.handle<CacheHandle>();
  OpCall<2> call(args);
  const jitney_tensor* rows = call.output("rows");
  const jitney_tensor* keys = call.output("index_locations");
  return call.run(
      [&] { return jitney_kv_step_locations(handle.cache.get(), rows, keys, handle.stream()); });
}

template <auto kLoad>
Object load(Arguments& args) {
  const CacheHandle& handle = args.handle<CacheHandle>();
  const jitney_kv_part part = part_from(args);
  OpCall<2> call(args);
  const auto fields = detail::with_size<jitney_kv_load_args>({.layer = args.integer("layer"),
                                                              .tokens = call.input("tokens"),
                                                              .rows = call.output("rows")});
  return call.run([&] { return kLoad(handle.cache.get(), &part, &fields, handle.stream()); });
}

Object wait(Arguments& args) {
  const CacheHandle& handle = args.handle<CacheHandle>();
  const jitney_kv_part part = part_from(args);
  check(jitney_kv_step_wait(handle.cache.get(), &part, args.integer("layer"), handle.stream()));
  return none();
}

struct Callbacks {
  static int32_t on_select(void* address, jitney_kv_part part, const jitney_tensor** tokens) {
    auto& self = *static_cast<Callbacks*>(address);
    return with_gil([&] {
      self.selection = call_function(self.select, "(LL)", part.first, part.first + part.count);
      self.borrowed = BorrowedTensor("tokens", self.selection.get());
      if (self.borrowed.on_gpu() && !self.borrowed.is_plain()) self.borrowed.replace_by_copy();
      *tokens = self.borrowed.view();
    })
               ? 0
               : 1;
  }

  static int32_t on_attend(void* address, jitney_kv_part part) {
    PyObject* const attend = static_cast<Callbacks*>(address)->attend;
    return with_gil([&] { call_function(attend, "(LL)", part.first, part.first + part.count); })
               ? 0
               : 1;
  }

  PyObject* select;
  PyObject* attend;
  Object selection;
  BorrowedTensor borrowed;
};

Object attend(Arguments& args) {
  const CacheHandle& handle = args.handle<CacheHandle>();
  OpCall<1> call(args);
  Callbacks callbacks{.select = args.object(), .attend = args.object()};
  const auto fields =
      detail::with_size<jitney_kv_attend_args>({.layer = args.integer("layer"),
                                                .rows = call.output("rows"),
                                                .select = Callbacks::on_select,
                                                .attend = Callbacks::on_attend,
                                                .user_data = &callbacks,
                                                .parts = args.positive_or_none("parts")});
  const jitney_status status = jitney_kv_step_attend(handle.cache.get(), &fields, handle.stream());
  if (PyErr_Occurred() != nullptr) throw PythonError{};
  check(status);
  return none();
}

template <auto kClose>
Object close(Arguments& args) {
  const CacheHandle& handle = args.handle<CacheHandle>();
  check(kClose(handle.cache.get(), handle.stream()));
  return none();
}

}  // namespace

Methods kv_step_methods() {
  return {method<begin>("kv_begin"),
          method<store>("kv_store"),
          method<locations>("kv_locations"),
          method<load<jitney_kv_step_load>>("kv_load"),
          method<load<jitney_kv_step_start_load>>("kv_start_load"),
          method<wait>("kv_wait"),
          method<attend>("kv_attend"),
          method<close<jitney_kv_step_end>>("kv_end"),
          method<close<jitney_kv_step_abandon>>("kv_abandon")};
}

}  // namespace jitney::python
