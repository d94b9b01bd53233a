// Making an executor, and giving it graphs.
#include "runtime/python/binding/executor.hpp"

#include "runtime/python/binding/module.hpp"

namespace jitney::python {
namespace {

/// The step function, which runs only for the graphs that PyTorch must replay itself.
int32_t replay_through_torch(void* user_data, const jitney_frame* frame) noexcept {
  const auto replay = [&] {
    PyObject* graph = static_cast<Executor*>(user_data)->buckets.at(frame->sequences).graph.get();
    call_function(own(PyObject_GetAttrString(graph, "replay")).get(), "()");
  };
  return with_gil(replay) ? 0 : 1;
}

/// Reads the arguments that both kinds of executor start with.
std::unique_ptr<Executor> read_common(Arguments& args) {
  auto executor = std::make_unique<Executor>();
  executor->input_names = args.texts("input names");
  executor->conform = share(args.object());
  if (!args.skip_none()) {
    executor->on_device = share(args.object());
    executor->stream_source.borrow("device", executor->on_device.get());
  }
  return executor;
}

Object finish(std::unique_ptr<Executor> executor, jitney_executor_options options) {
  options.struct_size = sizeof options;
  options.step = replay_through_torch;
  options.user_data = executor.get();
  if (executor->on_device) options.device = gpu(executor->stream_source.view()->device.id);
  check(jitney_executor_create(current_runtime()->get(), &options, &executor->handle));
  return to_handle(std::move(executor));
}

/// For inputs that are optional, padded with zeros, and of any shape in each bucket.
Object create(Arguments& args) {
  std::unique_ptr<Executor> executor = read_common(args);
  const std::vector<int64_t> buckets = args.integers("buckets");
  std::vector<BorrowedTensor> samples(executor->input_names.size());
  std::vector<jitney_tensor_spec> specs;
  for (const std::string& name : executor->input_names) {
    BorrowedTensor& sample = samples[specs.size()];
    sample.borrow(name.c_str(), args.object());
    specs.push_back({.struct_size = sizeof(jitney_tensor_spec),
                     .name = name.c_str(),
                     .shape = sample.view()->shape,
                     .ndim = sample.view()->ndim,
                     .dtype = sample.view()->dtype,
                     .flags = JITNEY_INPUT_OPTIONAL | (sample.on_gpu() ? 0 : JITNEY_INPUT_ON_HOST),
                     .pad = JITNEY_PAD_VALUE});
  }
  return finish(std::move(executor), {.inputs = data_or_null(specs),
                                      .input_count = specs.size(),
                                      .buckets = buckets.data(),
                                      .bucket_count = buckets.size()});
}

Object create_for_decode(Arguments& args) {
  std::unique_ptr<Executor> executor = read_common(args);
  const jitney_decode_preset preset{.struct_size = sizeof preset,
                                    .page_size = args.integer("page_size", 1),
                                    .pad_slot = args.integer<int32_t>("pad_slot"),
                                    .pad_page = args.integer<int32_t>("pad_page")};
  return finish(std::move(executor),
                {.decode = &preset,
                 .max_batch = args.integer("max_batch", 1),
                 .max_model_len = args.integer("max_model_len", 1),
                 .dp_size = args.integer("dp_size", 1),
                 .dp_rank = args.integer("dp_rank", 0),
                 .decode_batch_size_limit = args.positive_or_none("decode_batch_size_limit"),
                 .num_decoding_tokens = args.integer("num_decoding_tokens", 1),
                 .flags = JITNEY_EXECUTOR_CALLER_FALLBACK});
}

Object adopt(Arguments& args) {
  const Exclusive executor(args);
  const int64_t size = args.integer("bucket");
  Items tensors("inputs", args.object());
  Bucket bucket{.graph = share(args.object())};
  auto* const raw_graph = args.address<jitney_graph>("graph");

  std::vector<BorrowedTensor> borrowed(executor->input_names.size());
  std::vector<const jitney_tensor*> views(borrowed.size());
  bucket.inputs.resize(borrowed.size());
  for (std::size_t i = 0; i < borrowed.size(); ++i) {
    if (tensors.skip_none()) continue;
    PyObject* tensor = tensors.object();
    borrowed[i].borrow(executor->input_names[i].c_str(), tensor);
    const jitney_tensor* view = views[i] = borrowed[i].view();
    bucket.inputs[i] = {share(tensor), view->dtype, view->device,
                        std::vector(view->shape, view->shape + view->ndim)};
  }

  const bool torch_replays = raw_graph == nullptr && bucket.graph.get() != Py_None;
  const jitney_adopt_args fields{.struct_size = sizeof fields,
                                 .bucket = size,
                                 .inputs = data_or_null(views),
                                 .graph = raw_graph,
                                 .replay_in_step = torch_replays ? 1 : 0};
  check(without_gil([&] { return jitney_executor_adopt(executor->get(), &fields); }));
  executor->buckets[size] = std::move(bucket);
  return none();
}

Object statistics(Arguments& args) {
  const Exclusive executor(args);
  return to_text(detail::text_from(jitney_executor_statistics, executor->get()));
}

Object close(Arguments& args) {
  Exclusive(args)->close();
  return none();
}

}  // namespace

Methods executor_methods() {
  return {method<create>("executor_create"),
          method<create_for_decode>("executor_create_for_decode"), method<adopt>("executor_adopt"),
          method<statistics>("executor_statistics"), method<close>("executor_close")};
}

}  // namespace jitney::python
