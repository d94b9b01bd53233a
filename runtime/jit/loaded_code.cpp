#include "runtime/jit/loaded_code.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "runtime/base/hash.hpp"
#include "runtime/base/text.hpp"
#include "runtime/cuda/cubin.hpp"
#include "runtime/jit/symbols.hpp"
#include "runtime/os/process.hpp"

namespace jitney::core {
namespace {

using FunctionKey = std::pair<const cuda::Device*, Digest>;

struct LoadedCode {
  std::vector<std::unique_ptr<const cuda::Function>> all;
  std::map<FunctionKey, const cuda::Function*> shared;
};

LoadedCode& loaded(const ProcessLock& /*held*/) {
  static auto* const code = new LoadedCode;
  return *code;
}

std::vector<std::string> writable_variables(const std::string& cubin) {
  std::vector<std::string> variables = cuda::symbols_of(cubin).variables;
  std::erase_if(variables, std::not_fn(may_be_written));
  return variables;
}

}  // namespace

const cuda::Function& load_code(const cuda::Device& device, const std::string& cubin,
                                const std::string& symbol, bool has_idle_variables) {
  FunctionKey key{&device, {}};
  key.second.add({cubin, symbol, has_idle_variables ? "idle" : ""});
  if (const ProcessLock lock; loaded(lock).shared.contains(key))
    return *loaded(lock).shared.at(key);

  auto fresh =
      std::make_unique<const cuda::Function>(device, std::as_bytes(std::span(cubin)), symbol);
  const bool is_shared = has_idle_variables || writable_variables(cubin).empty();
  const ProcessLock lock;
  const cuda::Function* function = loaded(lock).all.emplace_back(std::move(fresh)).get();
  return is_shared ? *loaded(lock).shared.try_emplace(key, function).first->second : *function;
}

// PTX names an idle variable once, to declare it.
bool has_idle_variables(const Compilation& compilation) {
  std::map<std::string, int, std::less<>> mentions;
  for (const std::string& variable : writable_variables(compilation.cubin)) mentions[variable] = 0;
  if (mentions.empty()) return false;
  const auto is_in_name = [](char c) { return is_word_character(c) || c == '$'; };
  for (std::string_view rest = compilation.ptx; !rest.empty();) {
    const std::string_view word(rest.begin(), std::ranges::find_if_not(rest, is_in_name));
    if (const auto variable = mentions.find(word); variable != mentions.end()) ++variable->second;
    rest.remove_prefix(std::max<std::size_t>(word.size(), 1));
  }
  return std::ranges::all_of(mentions, [](const auto& variable) { return variable.second == 1; });
}

}  // namespace jitney::core
