#include "runtime/jit/conversion.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "runtime/base/format.hpp"
#include "runtime/tensor/dtype.hpp"

namespace jitney::core {
namespace {

/// Holds every integer and every double exactly, so a conversion rounds only once.
using Number = long double;
static_assert(std::numeric_limits<Number>::digits >= 64);

bool is_integer(jitney_dtype dtype) {
  return dtype.code == JITNEY_DTYPE_INT || dtype.code == JITNEY_DTYPE_UINT ||
         dtype.code == JITNEY_DTYPE_BOOL;
}

bool is_pointer(const jitney_type& type) {
  return type.kind == JITNEY_TYPE_POINTER || type.kind == JITNEY_TYPE_CONST_POINTER;
}

bool can_convert(const jitney_type& type) {
  const auto [code, bits, lanes] = type.dtype;
  if (bits != 8 * type.size || lanes != 1 || bits > 64 || !std::has_single_bit(bits)) return false;
  return is_integer(type.dtype) || (code == JITNEY_DTYPE_FLOAT && bits >= 16) ||
         same_dtype(type.dtype, kBFloat16);
}

bool elements_agree(jitney_dtype given, jitney_dtype wanted) {
  const bool either_is_unknown = given.bits == 0 || wanted.bits == 0;
  const bool either_is_bytes = same_dtype(given, kUInt8) || same_dtype(wanted, kUInt8);
  if (same_dtype(given, wanted) || either_is_unknown || either_is_bytes) return true;
  if (is_integer(given) && is_integer(wanted)) return given.bits == wanted.bits;
  if (given.code == kComplexCode && wanted.code == JITNEY_DTYPE_FLOAT) {
    return given.bits == 2 * wanted.bits;
  }
  // Kernels pack floats into unsigned words, and frameworks that lack a float type hold its bits.
  return wanted.code == JITNEY_DTYPE_UINT ||
         (given.code == JITNEY_DTYPE_UINT && given.bits == wanted.bits);
}

// Programs that lack a half type hold its bits in a uint16, so that may mean either of two values.
bool may_be_bits_of(jitney_dtype given, jitney_dtype wanted) {
  return given.code == JITNEY_DTYPE_UINT && given.bits == 16 && wanted.bits == 16 &&
         !is_integer(wanted);
}

/// A floating-point type of 16 bits, for which C++20 has no name.
class Half {
 public:
  explicit Half(jitney_dtype dtype) : fraction_bits_(dtype.code == JITNEY_DTYPE_BFLOAT ? 7 : 10) {}

  [[nodiscard]] Number decode(uint64_t bits) const {
    const auto magnitude = static_cast<int>(bits & ~kSign);
    const int steps = std::max(magnitude >> fraction_bits_, 1) - 1;
    Number value =
        std::ldexp(Number(magnitude - (steps << fraction_bits_)), least_exponent() + steps);
    if (magnitude >= infinity()) value = magnitude == infinity() ? INFINITY : NAN;
    return (bits & kSign) != 0 ? -value : value;
  }

  [[nodiscard]] std::optional<uint64_t> encode(Number value) const {
    const uint64_t sign = std::signbit(value) ? kSign : 0;
    if (std::isnan(value)) return kSign - 1;
    if (std::isinf(value)) return sign | infinity();
    if (value == 0) return sign;
    // The fraction's leading one, and a carry out of it, add to the exponent's field.
    const int steps = std::max(std::ilogb(value) - fraction_bits_ - least_exponent(), 0);
    const auto fraction = std::lrint(std::ldexp(std::fabs(value), -least_exponent() - steps));
    const int64_t magnitude = (int64_t{steps} << fraction_bits_) + fraction;
    return magnitude < infinity() ? std::optional(sign | magnitude) : std::nullopt;
  }

 private:
  static constexpr uint64_t kSign = 0x8000;

  [[nodiscard]] int infinity() const { return kSign - (1 << fraction_bits_); }

  /// Of the smallest value above zero.
  [[nodiscard]] int least_exponent() const {
    return 2 - (1 << (14 - fraction_bits_)) - fraction_bits_;
  }

  int fraction_bits_;
};

template <class T>
T read(const void* number) {
  T value;
  std::memcpy(&value, number, sizeof value);
  return value;
}

template <class Signed>
Number decode_integer(const void* number, jitney_dtype dtype) {
  if (dtype.code == JITNEY_DTYPE_INT) return read<Signed>(number);
  return read<std::make_unsigned_t<Signed>>(number);
}

Number decode(const void* number, jitney_dtype dtype) {
  const bool is_float = !is_integer(dtype);
  switch (dtype.bits) {
    case 64:
      return is_float ? read<double>(number) : decode_integer<int64_t>(number, dtype);
    case 32:
      return is_float ? read<float>(number) : decode_integer<int32_t>(number, dtype);
    case 16:
      return is_float ? Half(dtype).decode(read<uint16_t>(number))
                      : decode_integer<int16_t>(number, dtype);
    default:
      return decode_integer<int8_t>(number, dtype);
  }
}

std::optional<uint64_t> encode_integer(Number value, jitney_dtype dtype) {
  const bool is_signed = dtype.code == JITNEY_DTYPE_INT;
  const int digits = dtype.code == JITNEY_DTYPE_BOOL ? 1 : dtype.bits - (is_signed ? 1 : 0);
  const Number most = UINT64_MAX >> (64 - digits);
  if (!(value >= (is_signed ? -most - 1 : 0) && value <= most)) return std::nullopt;
  // Only whole numbers are this large. A cast would do for all, but is slow on x86.
  if (value > INT64_MAX) return static_cast<uint64_t>(value);
  const int64_t nearest = std::llrint(value);
  return nearest == value ? std::optional<uint64_t>(nearest) : std::nullopt;
}

}  // namespace

Fit fit_of(const jitney_type& argument, const jitney_type& parameter) {
  if (argument.kind == JITNEY_TYPE_UNKNOWN || parameter.kind == JITNEY_TYPE_UNKNOWN) {
    return Fit::as_is;
  }
  if (is_pointer(argument)) {
    const bool fits = is_pointer(parameter) ? elements_agree(argument.dtype, parameter.dtype)
                                            : same_dtype(parameter.dtype, kUInt64);
    return fits ? Fit::as_is : Fit::wrong;
  }
  if (is_pointer(parameter)) {  // for which an integer is an address
    const bool is_address = is_integer(argument.dtype) && argument.dtype.bits == 8 * parameter.size;
    return is_address ? Fit::as_is : Fit::wrong;
  }
  if (same_dtype(argument.dtype, parameter.dtype)) return Fit::as_is;
  if (may_be_bits_of(argument.dtype, parameter.dtype)) return Fit::wrong;
  return can_convert(argument) && can_convert(parameter) ? Fit::converted : Fit::wrong;
}

std::optional<uint64_t> convert(const void* number, jitney_dtype from, jitney_dtype to) {
  const Number value = decode(number, from);
  if (is_integer(to)) return encode_integer(value, to);
  if (to.bits == 16) return Half(to).encode(value);
  if (to.bits == 64) return std::bit_cast<uint64_t>(static_cast<double>(value));
  const auto rounded = static_cast<float>(value);
  if (std::isinf(rounded) && !std::isinf(value)) return std::nullopt;
  return std::bit_cast<uint32_t>(rounded);
}

std::string type_text(const jitney_type& type) {
  if (!is_pointer(type)) return dtype_name(type.dtype);
  return type.dtype.bits != 0 ? "a pointer to " + dtype_name(type.dtype) : "a pointer";
}

std::string number_text(const void* number, jitney_dtype dtype) {
  const Number value = decode(number, dtype);
  return is_integer(dtype) ? formatted("{:.0f}", value)
                           : formatted("{}", static_cast<double>(value));
}

}  // namespace jitney::core
