#include "runtime/jit/symbols.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/json/json.hpp"
#include "runtime/tensor/dtype.hpp"

namespace jitney::core {
namespace {

/// A symbol as people write it. Only a function with C++ linkage has parameters here.
struct Declaration {
  std::string name;
  std::vector<std::string> parameters;
};

std::string demangled(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;  // or a kernel named "f" would become "float"
  const std::unique_ptr<char, decltype(&std::free)> text(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  return text != nullptr ? text.get() : symbol;
}

// Walks back from the last bracket to its partner. The demangler puts each expression in round
// brackets, so an angle bracket in those may be an operator, and does not count.
Declaration declaration_of(const std::string& symbol) {
  const std::string text = demangled(symbol);
  if (!text.ends_with(')')) return {text};
  std::vector<std::string> parameters;
  int round = 0;
  int angle = 0;
  for (std::size_t end = text.size() - 1, at = end; at-- > 0;) {
    const char c = text[at];
    if (round == 0 && angle == 0 && (c == ',' || c == '(')) {
      parameters.emplace(parameters.begin(), trimmed(text.substr(at + 1, end - at - 1)));
      if (c == '(') return {text.substr(0, at), parameters};
      end = at;
    }
    round += (c == ')') - (c == '(');
    if (round == 0) angle += (c == '>') - (c == '<');
  }
  return {text};
}

// Leaves out what the source does not say: a template's return type, and the namespaces that the
// compiler makes up.
std::string name_of(const std::string& symbol) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  std::string name = declaration_of(symbol).name;
  if (name.starts_with("void ")) name.erase(0, name.find(' ') + 1);
  if (name.starts_with("_INTERNAL_")) name.erase(0, name.find("::") + 2);
  for (std::size_t at = 0; (at = name.find(kAnonymous)) != std::string::npos;) {
    name.erase(at, kAnonymous.size());
  }
  return name;
}

jitney_dtype dtype_named(std::string_view name) {
  constexpr jitney_dtype kInt8{JITNEY_DTYPE_INT, 8, 1};
  constexpr jitney_dtype kFloat8E5M2{kFloat8E5M2Code, 8, 1};
  static constexpr std::pair<std::string_view, jitney_dtype> kNames[] = {
      {"bool", {JITNEY_DTYPE_BOOL, 8, 1}},
      {"char", std::is_signed_v<char> ? kInt8 : kUInt8},  // the GPU follows its host
      {"signed char", kInt8},
      {"unsigned char", kUInt8},
      {"char8_t", kUInt8},
      {"char16_t", {JITNEY_DTYPE_UINT, 16, 1}},
      {"char32_t", {JITNEY_DTYPE_UINT, 32, 1}},
      {"short", kInt16},
      {"unsigned short", {JITNEY_DTYPE_UINT, 16, 1}},
      {"int", kInt32},
      {"unsigned int", {JITNEY_DTYPE_UINT, 32, 1}},
      {"long", kInt64},
      {"long long", kInt64},
      {"unsigned long", kUInt64},
      {"unsigned long long", kUInt64},
      {"float", kFloat32},
      {"double", {JITNEY_DTYPE_FLOAT, 64, 1}},
      {"__half", kFloat16},
      {"cutlass::half_t", kFloat16},
      {"c10::Half", kFloat16},
      {"__nv_bfloat16", kBFloat16},
      {"cutlass::bfloat16_t", kBFloat16},
      {"c10::BFloat16", kBFloat16},
      {"__nv_fp8_e4m3", kFloat8E4M3FN},
      {"cutlass::float_e4m3_t", kFloat8E4M3FN},
      {"__nv_fp8_e5m2", kFloat8E5M2},
      {"cutlass::float_e5m2_t", kFloat8E5M2}};
  const auto* found = std::ranges::find(kNames, name, [](const auto& pair) { return pair.first; });
  return found != std::end(kNames) ? found->second : jitney_dtype{};
}

bool remove_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

// The demangler writes qualifiers after what they qualify: "float const volatile* restrict".
bool remove_qualifiers(std::string_view& type) {
  remove_suffix(type, " restrict");
  remove_suffix(type, " volatile");
  return remove_suffix(type, " const");
}

jitney_type type_named(std::string_view name, std::size_t size) {
  remove_qualifiers(name);
  if (!remove_suffix(name, "*")) {
    const jitney_dtype dtype = dtype_named(name);
    return dtype.bits == 8 * size ? jitney_type{size, JITNEY_TYPE_NUMBER, dtype}
                                  : jitney_type{size};
  }
  if (size != sizeof(void*)) return {size};
  const int32_t kind = remove_qualifiers(name) ? JITNEY_TYPE_CONST_POINTER : JITNEY_TYPE_POINTER;
  if (name == "char") return {size, kind, kUInt8};  // bytes, unlike int8_t
  // Not float2 or float4, through which kernels move any bytes.
  if (name == "__half2" || name == "__nv_bfloat162") name.remove_suffix(1);
  return {size, kind, dtype_named(name)};
}

std::string without_spaces(std::string_view text) {
  return joined(split(text, " \t\r\n"), "");
}

}  // namespace

std::vector<jitney_type> parameter_types(const std::string& symbol,
                                         std::span<const std::size_t> sizes) {
  std::vector<std::string> names = declaration_of(symbol).parameters;
  if (names.size() != sizes.size()) names.assign(sizes.size(), "");
  std::vector<jitney_type> types;
  types.reserve(sizes.size());
  for (std::size_t i = 0; i < sizes.size(); ++i) types.push_back(type_named(names[i], sizes[i]));
  return types;
}

bool tells_every_type(const std::string& symbol) {
  const std::vector<std::string> names = declaration_of(symbol).parameters;
  return !names.empty() && std::ranges::all_of(names, [](std::string_view name) {
    remove_qualifiers(name);
    const bool is_pointer = remove_suffix(name, "*");
    remove_qualifiers(name);
    const bool may_be_a_typedef = name.find_first_of(":(") != std::string_view::npos;
    return name.empty() || dtype_named(name).bits != 0 || (is_pointer && !may_be_a_typedef);
  });
}

bool may_be_written(const std::string& symbol) {
  // Strings and tables that the compilers make, and the constants of libraries.
  constexpr std::string_view kConstants[] = {"$str",          "__unnamed_", "__cudart_",
                                             "jitney_entry_", "jitney::",   "cuda::std::",
                                             "cuda::ptx::",   "thrust::",   "cute::"};
  const std::string name = name_of(symbol);
  const auto has = [&](const char* part) { return name.find(part) != std::string::npos; };
  // A class's static members are constant on a GPU, unlike those of its functions.
  if (has(">::") && !has(")")) return false;
  return std::ranges::none_of(kConstants, [&](auto start) { return name.starts_with(start); });
}

std::string symbol_named(std::string_view argument, std::string_view name,
                         const std::vector<std::string>& symbols) {
  constexpr std::size_t kMostListed = 8;
  if (std::ranges::count(symbols, name) > 0) return std::string(name);
  std::vector<std::string> matches;
  std::vector<std::string> names;
  for (const std::string& symbol : symbols) {
    if (without_spaces(names.emplace_back(name_of(symbol))) == without_spaces(name)) {
      matches.push_back(symbol);
    }
  }
  if (matches.size() == 1) return matches.front();
  if (!matches.empty()) {
    refuse_argument(argument, "expected one of the symbols {}, got the name that they share",
                    joined(matches, ", "));
  }
  // Headers bring many of their own, with long names.
  std::ranges::stable_sort(names, {}, &std::string::size);
  if (names.size() > kMostListed) {
    names.resize(kMostListed);
    names.emplace_back("...");
  }
  refuse_argument(argument, "expected one that the code has ({}), got {}",
                  names.empty() ? "none" : joined(names, ", "), Json(name).text());
}

}  // namespace jitney::core
