// Tuned families.
#include <deque>

#include <jitney/tuning.hpp>

#include "runtime/python/binding/family.hpp"
#include "runtime/python/binding/kernel.hpp"
#include "runtime/python/binding/module.hpp"

namespace jitney::python {
namespace {

/// Guarded by the GIL.
struct TunedHandle {
  TunedFamily tuned;
  Object wrap;  // makes Python's choice of a candidate's index and its problem's values
  ValueNames names{tuned.problem()};
  std::unordered_map<const jitney_candidate*, Object> choices{};
};

Object create(Arguments& args) {
  const KernelFamily& family = args.handle<FamilyHandle>().family;
  Object wrap = share(args.object());
  TuningOptions options{.parameters = args.texts("candidates")};
  Items values("candidates", args.object());
  while (values.left() > 0) {
    std::vector<Value>& row = options.candidates.emplace_back();
    for (const std::string& parameter : options.parameters) {
      const auto [integer, name] = read_value(parameter.c_str(), values.object());
      row.push_back(name != nullptr ? Value(name) : Value(integer));
    }
  }
  options.sizes = args.texts("sizes");
  options.tolerance = args.real("tolerance");
  auto handle = std::make_unique<TunedHandle>(TunedHandle{{family, options}, std::move(wrap)});
  const Object keywords = share(handle->names.keywords.get());
  return own(PyTuple_Pack(2, to_handle(std::move(handle)).get(), keywords.get()));
}

GivenValues read_problem(const TunedHandle& handle, Arguments& args) {
  return {handle.names, own(PyTuple_New(0)).get(), args.object()};
}

Object find(Arguments& args) {
  TunedHandle& handle = args.handle<TunedHandle>();
  args.object();  // the key, by which torch.compile knows the tuned family
  const GivenValues given = read_problem(handle, args);
  const std::span<const jitney_value> problem = given.get();

  const jitney_candidate* choice = nullptr;
  check(without_gil([&] {
    return jitney_tuned_family_find(handle.tuned.get(), problem.data(), problem.size(), &choice);
  }));
  if (choice == nullptr) return none();
  auto known = handle.choices.find(choice);
  if (known == handle.choices.end()) {
    Object wrapped =
        call_function(handle.wrap.get(), "(kO)", choice->index, to_tuple(problem).get());
    known = handle.choices.try_emplace(choice, std::move(wrapped)).first;
  }
  return share(known->second.get());
}

/// The tensors of a sequence of names and tensors.
class Tensors {
 public:
  explicit Tensors(PyObject* pairs) {
    for (Items rest("outputs", pairs); rest.left() > 0;) {
      Items pair("outputs", rest.object());
      const char* name = names_.emplace_back(pair.text("outputs")).c_str();
      borrowed_.emplace_back(name, pair.object()).expect_writable();
      views_.push_back(borrowed_.back().view());
    }
  }

  [[nodiscard]] const std::vector<const jitney_tensor*>& views() const { return views_; }

  /// With no tensor on a GPU there is none, and the library will say what is wrong.
  [[nodiscard]] jitney_stream current_stream() const {
    return !borrowed_.empty() && borrowed_[0].on_gpu() ? borrowed_[0].current_stream() : nullptr;
  }

 private:
  std::deque<std::string> names_;
  std::deque<BorrowedTensor> borrowed_;
  std::vector<const jitney_tensor*> views_;
};

struct Attempt {
  static jitney_status run(void* self, const jitney_candidate* candidate, jitney_stream) noexcept {
    const auto& attempt = *static_cast<const Attempt*>(self);
    jitney_status status = JITNEY_ERROR_CALLBACK;
    with_gil([&] {
      const Object kernel = to_handle(
          std::make_unique<KernelHandle>(KernelHandle{attempt.tuned.wrap(*candidate).kernel}));
      const Object result =
          call_function(attempt.function, "(Okk)", kernel.get(),
                        std::bit_cast<uintptr_t>(candidate->kernel), candidate->index);
      status = static_cast<jitney_status>(PyLong_AsLong(result.get()));
    });
    return status;
  }

  const TunedFamily& tuned;
  PyObject* function;
};

Object launch(Arguments& args) {
  const TunedHandle& handle = args.handle<TunedHandle>();
  const GivenValues problem = read_problem(handle, args);
  Attempt attempt{handle.tuned, args.object()};
  const Tensors outputs(args.object());
  const Tensors scratch(args.object());
  const jitney_tuned_launch_args fields{.struct_size = sizeof fields,
                                        .problem = problem.get().data(),
                                        .problem_count = problem.get().size(),
                                        .launch = Attempt::run,
                                        .user_data = &attempt,
                                        .outputs = outputs.views().data(),
                                        .output_count = outputs.views().size(),
                                        .scratch = scratch.views().data(),
                                        .scratch_count = scratch.views().size()};
  jitney_stream stream = outputs.current_stream();
  const jitney_status status =
      without_gil([&] { return jitney_tuned_family_launch(handle.tuned.get(), &fields, stream); });
  if (PyErr_Occurred() != nullptr) throw PythonError{};
  check(status);
  return none();
}

Object report(Arguments& args) {
  const TunedHandle& handle = args.handle<TunedHandle>();
  const GivenValues problem = read_problem(handle, args);
  return to_text(without_gil([&] {
    return detail::text_from(jitney_tuned_family_report, handle.tuned.get(), problem.get().data(),
                             problem.get().size());
  }));
}

}  // namespace

Methods tuning_methods() {
  return {method<create>("tuned_create"), method<find>("tuned_find"),
          method<launch>("tuned_launch"), method<report>("tuned_report")};
}

}  // namespace jitney::python
