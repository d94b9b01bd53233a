// Making an executor, and giving it graphs.
#include "runtime/python/binding/executor.hpp"

#include <array>
#include <deque>

#include "runtime/python/binding/module.hpp"

namespace jitney::python {
namespace {

/// The step function, which runs only for the graphs that PyTorch must replay itself.
int32_t replay_through_torch(void* user_data, const jitney_frame* frame) noexcept {
  const auto replay = [&] {
    const auto& buckets = static_cast<Executor*>(user_data)->buckets;
    PyObject* graph = buckets.at({frame->variant, frame->sequences}).graph.get();
    call_function(own(PyObject_GetAttrString(graph, "replay")).get(), "()");
  };
  return with_gil(replay) ? 0 : 1;
}

/// The options that choose a bucket, from the fields of _graphs.declarations.Policy.
class Policy {
 public:
  Policy(const Policy&) = delete;
  Policy& operator=(const Policy&) = delete;
  ~Policy() = default;

  explicit Policy(Items fields)
      : buckets_(fields.integers("buckets")),
        variant_tokens_(fields.integers("variant_tokens")),
        options_{.struct_size = sizeof options_,
                 .buckets = data_or_null(buckets_),
                 .bucket_count = buckets_.size(),
                 .max_batch = fields.positive_or_none("max_batch"),
                 .max_model_len = fields.positive_or_none("max_model_len"),
                 .dp_size = fields.integer("dp_size", 1),
                 .dp_rank = fields.integer("dp_rank", 0),
                 .decode_batch_size_limit = fields.positive_or_none("decode_batch_size_limit"),
                 .num_decoding_tokens = fields.integer("num_decoding_tokens", 1),
                 .variant_tokens = data_or_null(variant_tokens_),
                 .variant_tokens_count = variant_tokens_.size(),
                 .flags = fields.flag() ? JITNEY_EXECUTOR_CALLER_FALLBACK : 0} {}

  [[nodiscard]] jitney_executor_options options() const { return options_; }

 private:
  std::vector<int64_t> buckets_;
  std::vector<int64_t> variant_tokens_;
  jitney_executor_options options_;
};

/// One input, from the fields of _graphs.inputs.NativeSpec.
struct Declaration {
  explicit Declaration(Items fields) : name(fields.text("name")), shape(fields.integers("shape")) {
    const BorrowedTensor like(name.c_str(), fields.object());
    constexpr std::array<int32_t, 3> kIfLeftOut{0, JITNEY_INPUT_OPTIONAL, JITNEY_INPUT_PERSISTENT};
    spec = {.struct_size = sizeof spec,
            .name = name.c_str(),
            .shape = shape.data(),
            .ndim = static_cast<int32_t>(shape.size()),
            .dtype = like.view()->dtype,
            .varies = fields.choice("varies", {"never", "sequences", "tokens", "ragged"}),
            .axis = fields.integer<int32_t>("axis"),
            .flags = kIfLeftOut.at(fields.choice("if_left_out", {"refused", "padded", "kept"})) |
                     (like.on_gpu() ? 0 : JITNEY_INPUT_ON_HOST),
            .pad = JITNEY_PAD_VALUE +
                   fields.choice("pad", {"value", "repeat_last", "count_up", "keep"}),
            .pad_value = fields.integer(name.c_str())};
    if (fields.flag()) spec.flags |= JITNEY_INPUT_TAKES_INT64;
    spec.pad_page_size = fields.integer("pad_page_size");
  }

  std::string name;
  std::vector<int64_t> shape;
  jitney_tensor_spec spec{};  // points at those two
};

/// Without the last three arguments it can only vote, choose and count.
Object create(Arguments& args) {
  const Policy policy(Items("policy", args.object()));
  jitney_executor_options options = policy.options();
  auto executor = std::make_unique<Executor>();
  std::deque<Declaration> declarations;
  std::vector<jitney_tensor_spec> specs;
  if (args.left() > 0) {
    for (Items inputs("inputs", args.object()); inputs.left() > 0;) {
      const Declaration& input = declarations.emplace_back(Items("inputs", inputs.object()));
      specs.push_back(input.spec);
      executor->input_names.push_back(input.name);
    }
    executor->conform = share(args.object());
    executor->on_device = share(args.object());
    executor->stream_source.borrow("device", executor->on_device.get());
    options.device = gpu(executor->stream_source.view()->device.id);
  }
  options.inputs = data_or_null(specs);
  options.input_count = specs.size();
  options.step = replay_through_torch;
  options.user_data = executor.get();
  check(jitney_executor_create(current_runtime()->get(), &options, &executor->handle));
  return to_handle(std::move(executor));
}

/// The decode preset's declarations, for which Python then makes static tensors of its own.
Object decode_inputs(Arguments& args) {
  const Policy policy(Items("policy", args.object()));
  const auto index_dtype = [&](const char* name) {
    return args.choice(name, {"int32", "int64"}) == 0 ? kInt32 : kInt64;
  };
  const jitney_decode_preset preset{.struct_size = sizeof preset,
                                    .page_size = args.integer<int32_t>("page_size", 1),
                                    .pad_slot = args.integer<int32_t>("pad_slot"),
                                    .pad_page = args.integer<int32_t>("pad_page", 0),
                                    .token_dtype = index_dtype("token_dtype"),
                                    .position_dtype = index_dtype("position_dtype")};
  jitney_executor_options options = policy.options();
  options.decode = &preset;
  Executor executor;
  check(jitney_executor_create(current_runtime()->get(), &options, &executor.handle));
  return to_text(detail::text_from(jitney_executor_inputs, executor.get()));
}

Object adopt(Arguments& args) {
  const Exclusive executor(args);
  const int64_t variant = args.integer("variant");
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
                                 .variant = variant,
                                 .inputs = data_or_null(views),
                                 .graph = raw_graph,
                                 .replay_in_step = torch_replays ? 1 : 0};
  check(without_gil([&] { return jitney_executor_adopt(executor->get(), &fields); }));
  executor->buckets[{variant, size}] = std::move(bucket);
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

Object watch_borrows(Arguments& args) {
  PyObject* watcher = args.skip_none() ? nullptr : Py_NewRef(args.object());
  const Object previous(std::exchange(BorrowedTensor::watcher, watcher));
  return none();
}

}  // namespace

Methods executor_methods() {
  return {method<create>("executor_create"),         method<adopt>("executor_adopt"),
          method<statistics>("executor_statistics"), method<close>("executor_close"),
          method<decode_inputs>("decode_inputs"),    method<watch_borrows>("watch_borrows")};
}

}  // namespace jitney::python
