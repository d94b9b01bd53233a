// Declarations of an executor's inputs and outputs, for C++:
//
//   TensorSpec{"key", kBFloat16, {kTokens, 128}, pad_with(0)}
//   TensorSpec{"offsets", kInt32, {kSequences + 1}, kRepeatLast}
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <vector>

#include <jitney/core.hpp>
#include <jitney/executor.h>

JITNEY_BEGIN_NAMESPACE

/// The size of one axis: a number, kSequences or kTokens plus a number, or ragged(capacity).
struct AxisSize {
  constexpr AxisSize(int64_t entries, int32_t follows = JITNEY_VARIES_NEVER)
      : size(entries), varies(follows) {}

  constexpr AxisSize operator+(int64_t extra) const { return {size + extra, varies}; }

  int64_t size;
  int32_t varies;
};

inline constexpr AxisSize kSequences{0, JITNEY_VARIES_WITH_SEQUENCES};
inline constexpr AxisSize kTokens{0, JITNEY_VARIES_WITH_TOKENS};

constexpr AxisSize ragged(int64_t capacity) {
  return {capacity, JITNEY_VARIES_RAGGED};
}

struct Pad {
  int32_t rule = 0;
  int64_t value = 0;
};

inline constexpr Pad kRepeatLast{JITNEY_PAD_REPEAT_LAST, 0};
inline constexpr Pad kKeep{JITNEY_PAD_KEEP, 0};

/// For a floating-point dtype, `value` holds the bits.
constexpr Pad pad_with(int64_t value) {
  return {JITNEY_PAD_VALUE, value};
}

constexpr Pad count_up(int64_t increment = 1) {
  return {JITNEY_PAD_COUNT_UP, increment};
}

// 1.0F would become the integer 1, which is not its bits.
Pad pad_with(std::floating_point auto) = delete;
Pad count_up(std::floating_point auto) = delete;

struct TensorSpec {
  std::string name;
  jitney_dtype dtype{};
  std::vector<AxisSize> shape;
  Pad pad{};          // inputs only
  int32_t flags = 0;  // JITNEY_INPUT_*
};

namespace detail {

/// The C form of some specs, which must outlive it.
class SpecArray {
 public:
  explicit SpecArray(const std::vector<TensorSpec>& specs) {
    shapes_.reserve(specs.size());
    for (const TensorSpec& spec : specs) specs_.push_back({convert(spec, shapes_.emplace_back())});
  }

  [[nodiscard]] const jitney_tensor_spec* data() const {
    return specs_.empty() ? nullptr : &specs_[0].fields;
  }

 private:
  // A vector of the C struct itself would be one type in all releases, whatever its size.
  struct Element {
    jitney_tensor_spec fields;
  };

  static jitney_tensor_spec convert(const TensorSpec& spec, std::vector<int64_t>& shape) {
    auto fields = with_size<jitney_tensor_spec>({.name = spec.name.c_str(),
                                                 .dtype = spec.dtype,
                                                 .flags = spec.flags,
                                                 .pad = spec.pad.rule,
                                                 .pad_value = spec.pad.value});
    for (const AxisSize& axis : spec.shape) {
      if (axis.varies != JITNEY_VARIES_NEVER) {
        if (fields.varies != JITNEY_VARIES_NEVER) {
          throw Error(JITNEY_ERROR_INVALID_ARGUMENT,
                      spec.name + ": expected at most one axis that varies, got several");
        }
        fields.varies = axis.varies;
        fields.axis = fields.ndim;
      }
      shape.push_back(axis.size);
      ++fields.ndim;
    }
    fields.shape = shape.data();
    return fields;
  }

  std::vector<std::vector<int64_t>> shapes_;
  std::vector<Element> specs_;
};

}  // namespace detail

JITNEY_END_NAMESPACE
