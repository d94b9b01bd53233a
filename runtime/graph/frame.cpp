#include "runtime/graph/frame.hpp"

#include <algorithm>
#include <utility>

#include "runtime/base/error.hpp"

namespace jitney::core {
namespace {

Tensor check_buffer(const Spec& spec, const jitney_tensor* given, Sizes sizes, int ordinal) {
  const TensorArg buffer(spec.name, given);
  buffer.expect_dtype({spec.dtype});
  if (!spec.on_host) buffer.expect_gpu(ordinal);
  if (spec.on_host && !on_host(buffer.device())) buffer.refuse("a buffer on the host");
  if (std::cmp_greater(buffer.rank(), Tensor::kMaxRank)) buffer.refuse("at most 8 axes");
  if (spec.varies != JITNEY_VARIES_NEVER && buffer.rank() != std::ssize(spec.shape)) {
    buffer.refuse(formatted("a buffer with {} axes", spec.shape.size()));
  }
  if (spec.follows_count() && buffer.size(spec.axis) != spec.length_for(sizes)) {
    buffer.refuse(
        formatted("the bucket's {} entries on axis {}", spec.length_for(sizes), spec.axis));
  }
  return {buffer.data(), buffer.device(), buffer.dtype(), std::span(given->shape, given->ndim),
          std::span(given->strides, given->strides != nullptr ? given->ndim : 0)};
}

}  // namespace

Frame::Frame(Contents contents, int32_t* real_counts, int ordinal)
    : contents_(std::move(contents)),
      real_sequences_(real_counts, gpu(ordinal), kInt32, {1}),
      real_tokens_(real_counts + 1, gpu(ordinal), kInt32, {1}),
      results_(contents_.outputs.size()) {
  for (const Views* views : {&contents_.inputs, &contents_.outputs}) {
    for (const std::optional<Tensor>& view : *views) {
      pointers_.push_back(view ? view->operator->() : nullptr);
    }
  }
  const std::size_t input_count = contents_.inputs.size();
  for (std::size_t i = 0; i < results_.size(); ++i) {
    const jitney_tensor* output = pointers_[input_count + i];
    Result& result = results_[i];
    pointers_.push_back(output != nullptr ? &result.view : nullptr);
    if (output == nullptr) continue;
    result.view = *output;
    result.view.shape = result.shape.data();
    std::copy_n(output->shape, output->ndim, result.shape.begin());
  }
  fields_ = {.struct_size = sizeof fields_,
             .inputs = pointers_.data(),
             .outputs = pointers_.data() + input_count,
             .results = pointers_.data() + input_count + results_.size(),
             .real_sequences = real_sequences_,
             .real_tokens = real_tokens_,
             .votes = contents_.votes.data(),
             .vote_count = contents_.votes.size(),
             .variant = contents_.variant,
             .sequences = contents_.sizes.sequences,
             .tokens = contents_.sizes.tokens};
}

void Frame::set_phase(int32_t phase, int32_t fallback, CUstream stream) {
  fields_.phase = phase;
  fields_.fallback = fallback;
  fields_.stream = stream;
}

void Frame::cut_results(std::span<const Spec> outputs, Sizes real) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].follows_count())
      results_[i].shape[outputs[i].axis] = outputs[i].length_for(real);
  }
}

Views check_buffers(std::span<const Spec> specs, const jitney_tensor* const* buffers, Sizes sizes,
                    int ordinal, bool all_optional) {
  Views views(specs.size());
  for (std::size_t i = 0; i < specs.size(); ++i) {
    if (buffers[i] == nullptr && (all_optional || specs[i].optional)) continue;
    views[i] = check_buffer(specs[i], buffers[i], sizes, ordinal);
  }
  return views;
}

}  // namespace jitney::core
