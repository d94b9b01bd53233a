#include "runtime/graph/workspace.hpp"

#include <algorithm>
#include <utility>

#include "runtime/base/error.hpp"

namespace jitney::core {
namespace {

/// What did not replay because of a long context has rows that no static buffer could hold.
std::vector<int64_t> spill_shape(const Spec& spec, const jitney_tensor* given, Sizes real,
                                 bool may_exceed) {
  std::vector<int64_t> shape = spec.shape_for(real);
  if (spec.varies == JITNEY_VARIES_RAGGED) shape[spec.axis] = 0;
  if (given == nullptr) return shape;
  const TensorArg input(spec.name, given);
  if (input.rank() != std::ssize(shape)) input.refuse(formatted("{} axes", shape.size()));
  for (int axis = 0; axis < input.rank(); ++axis) {
    const bool varies = spec.varies != JITNEY_VARIES_NEVER && axis == spec.axis;
    if (varies ? spec.varies == JITNEY_VARIES_RAGGED : may_exceed) {
      shape[axis] = std::max(shape[axis], input.size(axis));
    }
  }
  return shape;
}

/// The inputs of a step with no bucket, without memory: enough to check the step's own against.
Frame::Contents spill_layout(std::span<const Spec> specs, const Inputs& inputs, int32_t fallback,
                             int ordinal) {
  Frame::Contents layout{.inputs = Views(specs.size()), .sizes = inputs.real};
  for (std::size_t i = 0; i < specs.size(); ++i) {
    if (inputs.at(i) == nullptr && specs[i].optional) continue;
    const std::vector<int64_t> shape = spill_shape(specs[i], inputs.at(i), inputs.real,
                                                   fallback == JITNEY_FALLBACK_NOT_REPLAYABLE);
    element_count(specs[i].name, shape);
    layout.inputs[i] = Tensor(nullptr, specs[i].place(ordinal), specs[i].dtype, shape);
  }
  return layout;
}

std::span<const int64_t> shape_of(const jitney_tensor* tensor) {
  return {tensor->shape, static_cast<std::size_t>(tensor->ndim)};
}

}  // namespace

Workspace::Workspace(const Specs& specs, const Policy& policy, const cuda::Function& kernel,
                     bool share_inputs)
    : specs_(specs),
      policy_(policy),
      kernel_(kernel),
      ordinal_(kernel.device().ordinal),
      share_inputs_(share_inputs),
      stager_(specs.inputs, kernel),
      inputs_(specs.inputs, ordinal_),
      outputs_(specs.outputs, ordinal_) {}

Bucket* Workspace::replaying_bucket(int64_t variant, int index) const {
  const auto found = buckets_by_variant_.find(variant);
  Bucket* bucket = found != buckets_by_variant_.end() ? found->second[index].get() : nullptr;
  return bucket != nullptr && bucket->replays() ? bucket : nullptr;
}

Bucket& Workspace::bucket(int64_t variant, int index) {
  std::unique_ptr<Bucket>& place = place_of(variant, index);
  if (!place) place = make_bucket(variant, index, nullptr, nullptr);
  return *place;
}

void Workspace::adopt(const jitney_adopt_args& args) {
  const int index = policy_.index_of(args.bucket);
  std::unique_ptr<Bucket> adopted = make_bucket(args.variant, index, args.inputs, args.outputs);
  adopted->replay_in_step = args.replay_in_step != 0;
  std::unique_ptr<Bucket>& place = place_of(args.variant, index);
  if (place) timeline_.drain();  // the caller may now free what the bucket had
  if (args.graph != nullptr) {
    // A graph that cannot be copied can have only one executable at a time.
    if (place && place->graph && place->graph->runs_uncopied(args.graph)) place->graph.reset();
    adopted->graph = StagedGraph::adopt(args.graph, kernel_);
    adopted->graph->upload(private_stream());
  }
  for (const jitney_tensor* input :
       std::span(adopted->frame.fields().inputs, specs_.inputs.size())) {
    if (args.inputs == nullptr || input == nullptr) continue;
    if (const std::shared_ptr<BufferEntry> entry = shared_buffer_at(input->data))
      timeline_.share(entry);
  }
  stager_.forget_padding();
  place = std::move(adopted);
}

Frame& Workspace::spill_frame(const Inputs& inputs, const jitney_step_args& step,
                              const jitney_choice& choice) {
  const Frame::Contents layout = spill_layout(specs_.inputs, inputs, choice.fallback, ordinal_);
  stager_.check(inputs, Frame(layout, stager_.real_counts(), ordinal_).fields());
  if (std::exchange(spill_frame_staged_, false)) {
    inputs_.free_outgrown(timeline_);
    outputs_.free_outgrown(timeline_);
    previous_spill_frame_ = std::move(spill_frame_);
  }

  Frame::Contents contents{.inputs = Views(specs_.inputs.size()),
                           .sizes = inputs.real,
                           .variant = inputs.real.tokens > 0 ? step.variant : choice.variant};
  for (std::size_t i = 0; i < specs_.inputs.size(); ++i) {
    if (layout.inputs[i]) contents.inputs[i] = inputs_.spill(i, shape_of(*layout.inputs[i]));
  }
  for (std::size_t i = 0; i < specs_.outputs.size(); ++i) {
    contents.outputs.emplace_back(outputs_.spill(i, specs_.outputs[i].shape_for(inputs.real)));
  }
  if (policy_.dp_size() > 1) contents.votes.assign(step.votes, step.votes + step.vote_count);
  spill_frame_ = std::make_unique<Frame>(std::move(contents), stager_.real_counts(), ordinal_);
  return *spill_frame_;
}

Inputs Workspace::set_aside(const Inputs& inputs, CUstream stream) {
  Timeline::Turn turn(timeline_, stream);
  Frame::Contents contents{.inputs = Views(specs_.inputs.size()), .sizes = inputs.real};
  for (std::size_t i = 0; i < specs_.inputs.size(); ++i) {
    if (inputs.at(i) != nullptr) contents.inputs[i] = inputs_.spill(i, shape_of(inputs.at(i)));
  }
  aside_frame_ = std::make_unique<Frame>(std::move(contents), stager_.real_counts(), ordinal_);
  stager_.prepare(inputs, aside_frame_->fields(), stream).enqueue(kernel_, stream);
  turn.finish();
  return {{aside_frame_->fields().inputs, specs_.inputs.size()}, inputs.real};
}

int64_t Workspace::graph_count() const {
  int64_t count = 0;
  for (const auto& [variant, buckets] : buckets_by_variant_) {
    count += std::ranges::count_if(buckets, [](const auto& one) { return one && one->replays(); });
  }
  return count;
}

int64_t Workspace::static_bytes() const {
  return inputs_.static_bytes() + outputs_.static_bytes();
}

std::unique_ptr<Bucket>& Workspace::place_of(int64_t variant, int index) {
  return buckets_by_variant_.try_emplace(variant, policy_.ladder().size()).first->second[index];
}

std::unique_ptr<Bucket> Workspace::make_bucket(int64_t variant, int index,
                                               const jitney_tensor* const* inputs,
                                               const jitney_tensor* const* outputs) {
  const Sizes sizes = policy_.sizes_of(index, variant);
  Frame::Contents contents{.sizes = sizes, .variant = variant};
  if (inputs != nullptr) {
    contents.inputs = check_buffers(specs_.inputs, inputs, sizes, ordinal_, false);
  } else {
    inputs_.allocate(policy_.largest(), share_inputs_ ? &timeline_ : nullptr);
    contents.inputs = inputs_.views(sizes);
  }
  if (outputs != nullptr) {
    contents.outputs = check_buffers(specs_.outputs, outputs, sizes, ordinal_, true);
  } else {
    outputs_.allocate(policy_.largest(), nullptr);
    contents.outputs = outputs_.views(sizes);
  }
  if (policy_.dp_size() > 1) contents.votes.assign(policy_.dp_size(), {sizes.tokens, variant, 1});
  return std::make_unique<Bucket>(std::move(contents), stager_.real_counts(), ordinal_);
}

}  // namespace jitney::core
