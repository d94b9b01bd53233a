#include "runtime/graph/spec.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "runtime/base/arithmetic.hpp"
#include "runtime/base/error.hpp"

namespace jitney::core {
namespace {

constexpr int64_t kMaxElements = int64_t{1} << 48;
constexpr int32_t kInputFlags = JITNEY_INPUT_OPTIONAL | JITNEY_INPUT_ON_HOST |
                                JITNEY_INPUT_TAKES_INT64 | JITNEY_INPUT_PERSISTENT;

Spec read_tensor(const jitney_tensor_spec& given) {
  if (given.name == nullptr || *given.name == '\0')
    refuse("a tensor's name: expected one, got none");
  const std::string name = given.name;
  if (given.dtype.lanes != 1 || given.dtype.bits < 8 || !std::has_single_bit(given.dtype.bits)) {
    refuse_argument(name, "expected elements of whole bytes, in one lane, got {}",
                    dtype_name(given.dtype));
  }
  if (given.ndim < 0 || std::cmp_greater(given.ndim, Tensor::kMaxRank)) {
    refuse_argument(name, "expected 0 to {} axes, got {}", Tensor::kMaxRank, given.ndim);
  }
  if (given.ndim > 0 && given.shape == nullptr) {
    refuse_argument(name, "expected {} sizes, got a NULL shape", given.ndim);
  }
  const std::span shape(given.shape, given.ndim);
  for (const int64_t size : shape) {
    if (size < 0 || size > kMaxElements)
      refuse_argument(name, "expected sizes of 0 to 2^48, got {}", size);
  }
  if (given.varies < JITNEY_VARIES_NEVER || given.varies > JITNEY_VARIES_RAGGED) {
    refuse_argument(name, "expected a JITNEY_VARIES_* value, got {}", given.varies);
  }
  if (given.varies != JITNEY_VARIES_NEVER && (given.axis < 0 || given.axis >= given.ndim)) {
    refuse_argument(name, "expected one of its {} axes to vary, got axis {}", given.ndim,
                    given.axis);
  }
  return {.name = name,
          .dtype = given.dtype,
          .shape = {shape.begin(), shape.end()},
          .varies = given.varies,
          .axis = given.axis};
}

bool is_integer(jitney_dtype dtype) {
  return dtype.code == JITNEY_DTYPE_INT || dtype.code == JITNEY_DTYPE_UINT;
}

void check_pad_value(const Spec& spec, int64_t value) {
  const int bits = spec.dtype.bits;
  if (bits == 64) return;
  int64_t min = 0;
  int64_t max = bits > 64 ? 0 : (int64_t{1} << bits) - 1;
  if (spec.dtype.code == JITNEY_DTYPE_BOOL) max = 1;
  if (spec.dtype.code == JITNEY_DTYPE_INT && bits < 64) {
    max /= 2;
    min = -max - 1;
  }
  if (value < min || value > max) {
    refuse_argument(spec.name, "expected a pad value {}from {} to {}, got {}",
                    is_integer(spec.dtype) ? "" : "whose bits are a number ", min, max, value);
  }
}

Padding read_padding(const Spec& spec, const jitney_tensor_spec& given) {
  switch (given.pad) {
    case JITNEY_PAD_VALUE:
      check_pad_value(spec, given.pad_value);
      return {kernels::StagePad::kFill, given.pad_value};
    case JITNEY_PAD_REPEAT_LAST:
      return {kernels::StagePad::kExtend, 0};
    case JITNEY_PAD_COUNT_UP:
      if (!is_integer(spec.dtype) || spec.shape.size() != 1) {
        refuse_argument(spec.name, "expected integers along one axis to count up, got {} along {}",
                        dtype_name(spec.dtype), spec.shape.size());
      }
      check_pad_value(spec, given.pad_value);
      return {kernels::StagePad::kExtend, given.pad_value};
    case JITNEY_PAD_KEEP:
      return {};
    default:
      refuse_argument(spec.name, "expected a pad rule (JITNEY_PAD_*; there is no default), got {}",
                      given.pad);
  }
}

uint32_t read_pad_page_size(const Spec& spec, const jitney_tensor_spec& given) {
  if (given.pad_page_size == 0) return 0;
  if (given.pad_page_size < 0 || !std::in_range<int32_t>(given.pad_page_size) ||
      given.pad != JITNEY_PAD_VALUE || given.pad_value < 0) {
    refuse_argument(
        spec.name,
        "expected a positive int32 as pad_page_size, beside a pad value of 0 or more, got {}",
        given.pad_page_size);
  }
  return static_cast<uint32_t>(given.pad_page_size);
}

const char* pad_name(const Spec& spec) {
  if (spec.keeps_tail) return "keep";
  if (spec.padding.rule == kernels::StagePad::kFill) return "value";
  return spec.padding.value == 0 ? "repeat_last" : "count_up";
}

void check_group(std::span<const Spec> specs, Sizes largest) {
  for (const Spec& spec : specs) {
    if (std::ranges::count(specs, spec.name, &Spec::name) > 1) {
      refuse_argument(spec.name, "expected a name of its own, got one that is declared twice");
    }
    element_count(spec.name, spec.shape_for(largest));
  }
}

jitney_dtype index_dtype(std::string_view name, jitney_dtype given) {
  if (same_dtype(given, {})) return kInt32;
  if (same_dtype(given, kInt32) || same_dtype(given, kInt64)) return given;
  refuse_argument(name, "expected int32 or int64, got {}", dtype_name(given));
}

}  // namespace

Spec Spec::input(const jitney_tensor_spec& given) {
  Spec spec = read_tensor(given);
  if ((given.flags & ~kInputFlags) != 0) {
    refuse_argument(spec.name, "expected JITNEY_INPUT_* flags, got {}", given.flags);
  }
  spec.persistent = (given.flags & JITNEY_INPUT_PERSISTENT) != 0;
  spec.optional = (given.flags & JITNEY_INPUT_OPTIONAL) != 0 || spec.persistent;
  spec.on_host = (given.flags & JITNEY_INPUT_ON_HOST) != 0;
  spec.keeps_tail = given.pad == JITNEY_PAD_KEEP;
  spec.takes_int64 = (given.flags & JITNEY_INPUT_TAKES_INT64) != 0;
  spec.padding = read_padding(spec, given);
  spec.padding.page_size = read_pad_page_size(spec, given);
  if ((spec.takes_int64 || given.pad_page_size != 0) &&
      (spec.on_host || !same_dtype(spec.dtype, kInt32)))
    refuse_argument(spec.name,
                    "expected int32 on the GPU, to take int64 or to have a pad_page_size");
  return spec;
}

Spec Spec::output(const jitney_tensor_spec& given) {
  Spec spec = read_tensor(given);
  if (given.flags != 0 || given.pad != 0 || given.pad_page_size != 0 ||
      given.varies == JITNEY_VARIES_RAGGED) {
    refuse_argument(spec.name, "expected an output, got flags, a pad rule or a ragged axis");
  }
  return spec;
}

std::vector<int64_t> Spec::shape_for(Sizes sizes) const {
  std::vector<int64_t> sized = shape;
  if (follows_count()) sized[axis] = length_for(sizes);
  return sized;
}

int64_t element_count(std::string_view name, std::span<const int64_t> shape) {
  int64_t count = 1;
  for (const int64_t size : shape) {
    if (__builtin_mul_overflow(count, std::max<int64_t>(size, 1), &count) || count > kMaxElements) {
      refuse_argument(name, "expected a buffer of at most 2^48 elements, got a larger one");
    }
  }
  return std::ranges::count(shape, 0) == 0 ? count : 0;
}

void Specs::check(Sizes largest) const {
  check_group(inputs, largest);
  check_group(outputs, largest);
}

Json describe_inputs(std::span<const Spec> inputs) {
  static constexpr std::array kVaries{"never", "sequences", "tokens", "ragged"};
  std::vector<Json> described;
  for (const Spec& spec : inputs) {
    const std::vector<Json> shape(spec.shape.begin(), spec.shape.end());
    described.push_back(Json::object({{"name", spec.name},
                                      {"dtype", dtype_name(spec.dtype)},
                                      {"shape", Json::list(shape)},
                                      {"varies", kVaries[spec.varies]},
                                      {"axis", spec.axis},
                                      {"optional", spec.optional},
                                      {"on_host", spec.on_host},
                                      {"takes_int64", spec.takes_int64},
                                      {"pad", pad_name(spec)},
                                      {"pad_value", spec.padding.value},
                                      {"pad_page_size", int64_t{spec.padding.page_size}}}));
  }
  return Json::object({{"inputs", Json::list(described)}});
}

std::vector<Spec> decode_inputs(const jitney_decode_preset& preset, const Policy& policy) {
  if (preset.page_size < 0 || preset.page_size > std::numeric_limits<int32_t>::max()) {
    refuse_argument("page_size", "expected a positive int32, got {}", preset.page_size);
  }
  if (preset.pad_page < 0)
    refuse_argument("pad_page", "expected 0 or more, got {}", preset.pad_page);
  const int64_t page_size = std::max<int64_t>(preset.page_size, 1);
  const int64_t pages_per_token = ceil_div(policy.max_model_len(), page_size);

  const auto vector = [](const char* name, int32_t varies, int64_t size, int32_t pad,
                         int64_t pad_value, int32_t flags = 0, jitney_dtype dtype = kInt32) {
    if (same_dtype(dtype, kInt32) && (flags & JITNEY_INPUT_ON_HOST) == 0)
      flags |= JITNEY_INPUT_TAKES_INT64;
    return Spec::input({.name = name,
                        .shape = &size,
                        .ndim = 1,
                        .dtype = dtype,
                        .varies = varies,
                        .flags = flags,
                        .pad = pad,
                        .pad_value = pad_value});
  };
  const auto per_token = [&](const char* name, int64_t pad_value, int32_t flags = 0,
                             jitney_dtype dtype = kInt32) {
    return vector(name, JITNEY_VARIES_WITH_TOKENS, 0, JITNEY_PAD_VALUE, pad_value, flags, dtype);
  };
  // A padded row has one query and one page with one entry, so every offset grows by 1.
  const auto offsets = [&](const char* name, int32_t flags = 0) {
    return vector(name, JITNEY_VARIES_WITH_TOKENS, 1, JITNEY_PAD_COUNT_UP, 1, flags);
  };
  Spec slots = per_token("slot_mapping", preset.pad_slot);
  Spec pages = vector("paged_kv_indices", JITNEY_VARIES_RAGGED,
                      policy.largest().tokens * pages_per_token, JITNEY_PAD_VALUE, preset.pad_page);
  if (preset.pad_slot >= 0) {
    slots.padding.page_size = static_cast<uint32_t>(page_size);
    // A prompt is never staged, so only its page table shows that it lies there.
    if (preset.pad_slot / page_size == preset.pad_page) pages.padding.page_size = 1;
  }
  return {per_token("input_ids", 0, 0, index_dtype("token_dtype", preset.token_dtype)),
          per_token("positions", 0, 0, index_dtype("position_dtype", preset.position_dtype)),
          slots,
          offsets("paged_kv_indptr"),
          pages,
          per_token("paged_kv_last_page_len", 1),
          offsets("qo_indptr", JITNEY_INPUT_OPTIONAL),
          offsets("q_cu_seq_lens", JITNEY_INPUT_OPTIONAL),
          offsets("kv_cu_seq_lens", JITNEY_INPUT_OPTIONAL),
          per_token("kv_seq_lens_host", 1, JITNEY_INPUT_OPTIONAL | JITNEY_INPUT_ON_HOST)};
}

}  // namespace jitney::core
