#include "runtime/tune/reference.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "runtime/base/format.hpp"
#include "runtime/jit/conversion.hpp"
#include "runtime/tensor/dtype.hpp"

namespace jitney::core {
namespace {

constexpr std::size_t kSamples = 4096;
constexpr std::size_t kBlockBytes = 64;

template <class T>
T read(const std::byte* number) {
  T value;
  std::memcpy(&value, number, sizeof value);
  return value;
}

template <class T>
double decode_native(const std::byte* number) {
  return read<T>(number);
}

// Moves the fields to where a float has them, and then corrects the exponent's bias.
template <class Bits, int kFractionBits, bool kHasInfinity = true>
double decode_narrow(const std::byte* number) {
  constexpr int kWidth = 8 * sizeof(Bits);
  constexpr uint32_t kSign = 1U << (kWidth - 1);
  constexpr uint32_t kInfinity = kSign - (1U << kFractionBits);
  constexpr uint32_t kBias = (1U << (kWidth - kFractionBits - 2)) - 1;
  constexpr double kScale = std::bit_cast<float>((2 * 127 - kBias) << 23);

  const uint32_t bits = read<Bits>(number);
  const uint32_t magnitude = bits & ~kSign;
  double value = std::bit_cast<float>(magnitude << (23 - kFractionBits)) * kScale;
  if (kHasInfinity && magnitude == kInfinity) value = INFINITY;
  if (kHasInfinity ? magnitude > kInfinity : magnitude == kSign - 1) value = NAN;
  return (bits & kSign) != 0 ? -value : value;
}

struct FloatFormat {
  jitney_dtype dtype;
  double (*decode)(const std::byte*);
  double tolerance;
};

constexpr std::array kFloatFormats{
    FloatFormat{{JITNEY_DTYPE_FLOAT, 64, 1}, decode_native<double>, 1e-10},
    FloatFormat{kFloat32, decode_native<float>, 1e-4},
    FloatFormat{kFloat16, decode_narrow<uint16_t, 10>, 0.002},
    FloatFormat{kBFloat16, decode_narrow<uint16_t, 7>, 0.016},
    FloatFormat{kFloat8E4M3FN, decode_narrow<uint8_t, 3, false>, 0.125},
    FloatFormat{{kFloat8E5M2Code, 8, 1}, decode_narrow<uint8_t, 2>, 0.25}};

jitney_dtype part_of(jitney_dtype dtype) {
  if (dtype.code != kComplexCode || dtype.bits < 32) return dtype;
  return {JITNEY_DTYPE_FLOAT, static_cast<uint8_t>(dtype.bits / 2), 1};
}

}  // namespace

Reference::Reference(jitney_dtype dtype, double tolerance, const Bytes& before, Bytes after)
    : bytes_(std::move(after)),
      dtype_(part_of(dtype)),
      element_bytes_(dtype.bits / 8),
      number_bytes_(dtype_.bits / 8),
      tolerance_(tolerance) {
  for (const FloatFormat& format : kFloatFormats) {
    if (!same_dtype(format.dtype, dtype_)) continue;
    decode_ = format.decode;
    if (tolerance == 0) tolerance_ = format.tolerance;
    typical_ = typical_magnitude(before);
  }
}

// A sum that cancels is off by a share of its terms, for which the other elements stand. Those that
// the candidate left alone may be garbage, and do not count. One that repeats, as a mask's -1e9
// does, counts once.
double Reference::typical_magnitude(const Bytes& before) const {
  std::vector<double> magnitudes;
  const std::size_t step = (bytes_.size() / number_bytes_ / kSamples + 1) * number_bytes_;
  for (std::size_t start = 0; start < bytes_.size(); start += step) {
    const std::byte* first = bytes_.data() + start;
    const std::byte* last = first + std::min(step, bytes_.size() - start);
    const std::byte* change = std::mismatch(first, last, before.data() + start).first;
    if (change == last) continue;
    const double magnitude = std::abs(decode_(change - (change - first) % number_bytes_));
    if (std::isnormal(magnitude)) magnitudes.push_back(magnitude);
  }
  std::ranges::sort(magnitudes);
  magnitudes.erase(std::ranges::unique(magnitudes).begin(), magnitudes.end());
  return magnitudes.size() < 2 ? 0 : magnitudes[(magnitudes.size() - 1) / 2];
}

bool Reference::agree(const std::byte* expected, const std::byte* found) const {
  if (decode_ == nullptr) return std::memcmp(expected, found, number_bytes_) == 0;
  const double first = decode_(expected);
  const double second = decode_(found);
  if (std::isnan(first)) return std::isnan(second);
  if (std::isinf(first) || std::isinf(second)) return first == second;
  return std::abs(first - second) <= tolerance_ * (std::abs(first) + typical_);
}

std::string Reference::text_of(const std::byte* number) const {
  if (decode_ != nullptr) return formatted("{:.9g}", decode_(number));
  const bool is_integer = dtype_.code == JITNEY_DTYPE_INT || dtype_.code == JITNEY_DTYPE_UINT;
  if (is_integer && dtype_.bits <= 64) return number_text(number, dtype_);
  std::string digits;
  for (std::size_t i = number_bytes_; i-- > 0;) {
    digits += formatted("{:02x}", std::to_integer<int>(number[i]));
  }
  return "0x" + digits;
}

std::optional<Reference::Difference> Reference::difference_from(const Bytes& other) const {
  for (std::size_t start = 0; start < bytes_.size(); start += kBlockBytes) {
    const std::size_t end = std::min(start + kBlockBytes, bytes_.size());
    if (std::memcmp(&bytes_[start], &other[start], end - start) == 0) continue;
    for (std::size_t at = start; at < end; at += number_bytes_) {
      if (agree(&bytes_[at], &other[at])) continue;
      return Difference{at / element_bytes_, text_of(&bytes_[at]), text_of(&other[at])};
    }
  }
  return std::nullopt;
}

}  // namespace jitney::core
