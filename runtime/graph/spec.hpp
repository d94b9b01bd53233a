// The checked declarations of an executor's inputs and outputs.
#pragma once

#include <string>
#include <vector>

#include <jitney/executor.h>

#include "kernels/stage/stage.hpp"
#include "runtime/graph/policy.hpp"
#include "runtime/json/json.hpp"

namespace jitney::core {

struct Spec {
  static Spec input(const jitney_tensor_spec& given);
  static Spec output(const jitney_tensor_spec& given);

  /// Whether `axis` follows the number of sequences or tokens.
  [[nodiscard]] bool follows_count() const {
    return varies == JITNEY_VARIES_WITH_SEQUENCES || varies == JITNEY_VARIES_WITH_TOKENS;
  }

  /// The size of `axis` in a step of `sizes`, if it follows a count.
  [[nodiscard]] int64_t length_for(Sizes sizes) const {
    return shape[axis] + (varies == JITNEY_VARIES_WITH_SEQUENCES ? sizes.sequences : sizes.tokens);
  }

  [[nodiscard]] std::vector<int64_t> shape_for(Sizes sizes) const;
  [[nodiscard]] jitney_device place(int ordinal) const { return on_host ? kHost : gpu(ordinal); }

  std::string name;
  jitney_dtype dtype{};
  std::vector<int64_t> shape;
  int32_t varies = JITNEY_VARIES_NEVER;
  int axis = 0;
  bool optional = false;
  bool persistent = false;
  bool on_host = false;
  bool takes_int64 = false;
  bool keeps_tail = false;
  Padding padding;
};

struct Specs {
  /// Refuses a name that is used twice, or a buffer too large to address.
  void check(Sizes largest) const;

  std::vector<Spec> inputs;
  std::vector<Spec> outputs;
};

/// Refuses a shape that no memory could hold.
int64_t element_count(std::string_view name, std::span<const int64_t> shape);

/// What jitney_executor_inputs() gives.
Json describe_inputs(std::span<const Spec> inputs);

/// The inputs of paged-attention decode, in the order of JITNEY_DECODE_*.
std::vector<Spec> decode_inputs(const jitney_decode_preset& preset, const Policy& policy);

}  // namespace jitney::core
