// The one description of a built-in op, which launches, manifests, listings and errors all read.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace jitney::core {

/// Of the GPUs that the built-in ops run on.
inline constexpr int kOldestCapability = 80;

/// A kernel header that was embedded at build time, under the path that includes use.
struct EmbeddedFile {
  std::string_view path;
  std::string_view text;
};

struct OpChoice {
  std::string_view name;  // as manifests spell it
  std::string_view code;  // the template argument that it stands for
};

/// A template parameter of an op's kernel. Its value is a position in `choices`, or with no
/// choices an integer from `min` to `max`.
struct OpParam {
  std::string_view name;
  std::string_view summary;
  std::span<const OpChoice> choices;
  int64_t min = 0;
  int64_t max = 0;
  bool power_of_two = false;
  /// The values that a manifest covers by leaving the parameter out. None makes it required.
  std::span<const int64_t> defaults;
};

/// One value for each of an op's parameters, in order.
using OpValues = std::span<const int64_t>;

struct Op {
  std::string_view name;  // also the kernel's, in namespace jitney::kernels
  std::string_view summary;
  std::string_view header;  // the path of the embedded file that defines the kernel
  std::span<const EmbeddedFile> (*sources)();
  std::span<const OpParam> params;
  /// Refuses values that are each in range but do not go together. May be null.
  void (*check_together)(OpValues) = nullptr;
};

/// "bf16" for "torch.BFloat16", and so on. Any other name is only put in lower case.
std::string plain_choice_name(std::string_view name);

/// Refuses a value that is out of range, naming the parameter and what it takes.
void check_value(const OpParam& param, int64_t value);
void check_values(const Op& op, OpValues values);

/// "a power of two from 1 to 65536", or "bf16, fp16 or fp32".
std::string valid_values_text(const OpParam& param);

/// Checks the values and writes the kernel's name, as in "jitney::kernels::stage" or
/// "jitney::kernels::hisparse_load<2048, 4096, 656>". Only integers and fixed text get into it.
std::string instantiation(const Op& op, OpValues values);

}  // namespace jitney::core
