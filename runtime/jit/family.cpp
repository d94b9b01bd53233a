#include "runtime/jit/family.hpp"

#include <algorithm>
#include <cctype>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/jit/pattern.hpp"

namespace jitney::core {
namespace {

constexpr std::size_t kMaxNameBytes = 256;

bool is_type_word(std::string_view word) {
  constexpr std::string_view kWords[] = {"signed", "unsigned", "char",   "short",
                                         "int",    "long",     "double", "__int128"};
  return std::ranges::count(kWords, word) > 0;
}

bool is_joined(std::string_view text, std::string_view joint, bool (*is_word)(std::string_view)) {
  while (true) {
    const std::size_t end = text.find(joint);
    if (!is_word(text.substr(0, end))) return false;
    if (end == std::string_view::npos) return true;
    text.remove_prefix(end + joint.size());
  }
}

// It can name what the source has, but can neither end the place that it fills nor call anything.
// Other words with spaces could: "n xor_eq m" is an assignment.
bool is_name(std::string_view text) {
  return is_joined(text.substr(text.starts_with("::") ? 2 : 0), "::", is_identifier) ||
         is_joined(text, " ", is_type_word);
}

}  // namespace

bool is_identifier(std::string_view word) {
  return !word.empty() && std::isdigit(static_cast<unsigned char>(word.front())) == 0 &&
         std::ranges::all_of(word, is_word_character);
}

std::string code_of(const std::string& parameter, const jitney_value& value) {
  if (value.name == nullptr) return std::to_string(value.integer);
  const std::string_view name = value.name;
  if (name.size() > kMaxNameBytes || !is_name(name)) {
    refuse_argument(parameter,
                    "expected an integer, or a name of at most {} bytes such as true, unsigned int "
                    "or cutlass::half_t, got {}",
                    kMaxNameBytes, Json(name.substr(0, kMaxNameBytes)).text());
  }
  return std::string(name);
}

Family::Family(std::shared_ptr<Runtime> runtime, KernelSpec patterns, const cuda::Device* device)
    : runtime_(std::move(runtime)), patterns_(std::move(patterns)), device_(device) {
  add_parameters("entry", patterns_.entry);
  for (const std::string& entry : patterns_.other_entries) add_parameters("siblings", entry);
  for (const std::string& define : patterns_.defines) add_parameters("defines", define);
  patterns_.read_sources();
}

void Family::add_parameters(std::string_view argument, const std::string& pattern) {
  const auto add = [&](const std::string& name) -> std::optional<std::string> {
    if (!is_identifier(name)) return std::nullopt;
    if (std::ranges::count(parameters_, name) == 0) parameters_.push_back(name);
    return "";
  };
  if (!fill_pattern(pattern, add)) {
    refuse_argument(argument,
                    "expected a parameter's name in each pair of braces, or {{{{ and }}}} for "
                    "plain ones, got {}",
                    Json(pattern).text());
  }
}

KernelSpec Family::spec_of(std::span<const jitney_value> values) const {
  if (values.size() != parameters_.size()) {
    refuse_argument("values", "expected {} for the parameters ({}), got {}", parameters_.size(),
                    joined(parameters_, ", "), values.size());
  }
  const auto fill = [&](std::string& pattern) {
    pattern = *fill_pattern(pattern, [&](const std::string& name) {
      return code_of(name, values[std::ranges::find(parameters_, name) - parameters_.begin()]);
    });
  };
  KernelSpec spec = patterns_;
  fill(spec.entry);
  std::ranges::for_each(spec.other_entries, fill);
  std::ranges::for_each(spec.defines, fill);
  return spec;
}

std::shared_ptr<Module> Family::specialise(std::span<const jitney_value> values,
                                           Purpose purpose) const {
  KernelSpec spec = spec_of(values);
  spec.purpose = purpose;
  return std::make_shared<Module>(runtime_, std::vector{std::move(spec)}, device_);
}

}  // namespace jitney::core
