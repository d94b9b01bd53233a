#include "runtime/prewarm/manifest.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "runtime/base/error.hpp"
#include "runtime/base/hash.hpp"
#include "runtime/base/text.hpp"
#include "runtime/jit/pattern.hpp"
#include "runtime/os/file.hpp"
#include "runtime/prewarm/op_catalog.hpp"

namespace jitney::core {
namespace {

constexpr std::size_t kMaxKernels = 100'000;
constexpr std::size_t kMaxTextBytes = 256 << 20;

std::string too_many_kernels() {
  return formatted("the kernels expand to more than the limit of {} kernels", kMaxKernels);
}

std::string too_much_text() {
  return formatted("the kernels expand to more than the limit of {} of text",
                   byte_size_text(kMaxTextBytes));
}

// Gives an error that knows no place the place of `node`.
template <class Body>
auto at_place_of(const JsonNode& node, Body body) {
  try {
    return body();
  } catch (const Error& error) {
    node.reject(error.what());
  }
}

std::vector<JsonNode> values_of(const JsonNode& node) {
  std::vector<JsonNode> values = node.items();
  if (values.empty()) node.refuse("at least one value");
  return values;
}

std::vector<std::string> texts_of(const JsonNode& item, const std::string& key) {
  std::vector<std::string> texts;
  if (const std::optional<JsonNode> list = item.find(key)) {
    for (const JsonNode& text : list->items()) texts.push_back(text.text());
  }
  return texts;
}

// Calls `visit` with one value from each axis, the last axis changing fastest.
template <class Value, class Visit>
void for_each_combination(const JsonNode& item, const std::vector<std::vector<Value>>& axes,
                          Visit visit) {
  std::size_t count = 1;
  for (const std::vector<Value>& axis : axes) {
    count *= axis.size();
    if (count > kMaxKernels) item.reject(too_many_kernels());
  }
  std::vector<Value> values(axes.size());
  for (std::size_t index = 0; index < count; ++index) {
    for (std::size_t axis = axes.size(), rest = index; axis-- > 0; rest /= axes[axis].size()) {
      values[axis] = axes[axis][rest % axes[axis].size()];
    }
    visit(values);
  }
}

std::vector<int64_t> op_axis(const JsonNode& item, const Op& op, const OpParam& param) {
  const std::optional<JsonNode> params = item.find("params");
  const bool given = params && std::ranges::count(params->keys(), param.name) > 0;
  if (!given && param.defaults.empty()) {
    item.reject(formatted("{} needs the parameter {}, which takes {}", op.name, param.name,
                          valid_values_text(param)));
  }
  if (!given) return {param.defaults.begin(), param.defaults.end()};
  std::vector<int64_t> axis;
  for (const JsonNode& value : values_of((*params)[std::string(param.name)])) {
    axis.push_back(op_value(param, value));
  }
  return axis;
}

std::vector<KernelSpec> expand_op(const JsonNode& item) {
  item.expect_keys({"op", "params", "arch"});
  const JsonNode op_name = item["op"];
  const Op& op = op_named(op_name);
  std::vector<std::string_view> names;
  for (const OpParam& param : op.params) names.push_back(param.name);
  if (const std::optional<JsonNode> params = item.find("params")) params->expect_keys(names);

  std::vector<std::vector<int64_t>> axes;
  for (const OpParam& param : op.params) axes.push_back(op_axis(item, op, param));
  std::vector<KernelSpec> kernels;
  for_each_combination(item, axes, [&](const std::vector<int64_t>& values) {
    at_place_of(item, [&] { check_values(op, values); });
    kernels.push_back({.op = &op, .values = values});
  });
  return kernels;
}

// Fills in patterns, and notes which params they use.
class Substitution {
 public:
  void set(const std::string& name, std::string value) { values_[name] = std::move(value); }
  [[nodiscard]] bool was_used(const std::string& name) const { return used_.contains(name); }

  std::string apply(const JsonNode& pattern) {
    const auto value_of = [&](const std::string& name) -> std::optional<std::string> {
      const auto value = values_.find(name);
      if (value == values_.end()) return std::nullopt;
      used_.insert(name);
      text_bytes_ += value->second.size();
      if (text_bytes_ > kMaxTextBytes) pattern.reject(too_much_text());
      return value->second;
    };
    std::optional<std::string> text = fill_pattern(pattern.text(), value_of);
    if (!text)
      pattern.refuse("a key of params in each pair of braces, or {{ and }} for plain ones");
    return *std::move(text);
  }

 private:
  std::map<std::string, std::string> values_;
  std::set<std::string> used_;
  std::size_t text_bytes_ = 0;
};

std::string entry_of(const JsonNode& pattern, Substitution& substitution) {
  std::string entry = substitution.apply(pattern);
  if (trimmed(entry).empty()) pattern.refuse("the name of a __global__ function");
  return entry;
}

std::shared_ptr<const UserSource> read_user_source(const JsonNode& item, const std::string& folder,
                                                   const SharedTexts& texts) {
  std::size_t text_bytes = 0;
  const auto text_of = [&](const JsonNode& node) {
    std::string text = resolved_text(node, texts);
    text_bytes += text.size();
    if (text_bytes > kMaxTextBytes) item.reject(too_much_text());
    return text;
  };
  UserSource source{.options = texts_of(item, "options"),
                    .include_paths = texts_of(item, "include_paths")};
  const std::optional<JsonNode> path = item.find("source");
  if (path.has_value() == item.find("code").has_value()) {
    item.reject("expected exactly one of the keys op, source and code");
  }
  (path ? source.path : source.code) = path ? path->text() : text_of(item["code"]);
  if (const std::optional<JsonNode> headers = item.find("headers")) {
    for (const std::string& name : headers->keys())
      source.headers[name] = text_of((*headers)[name]);
  }
  if (const std::optional<JsonNode> compiler = item.find("compiler")) {
    const std::string name = compiler->text();
    source.compiler = at_place_of(item, [&] { return parse_compiler(name); });
  }
  at_place_of(item, [&] { source.normalize(folder); });
  if (path && !is_file(source.path))
    path->reject(formatted("there is no file {}{}", source.path, encoding_advice(source.path)));
  return std::make_shared<const UserSource>(std::move(source));
}

std::vector<KernelSpec> expand_source(const JsonNode& item, const std::string& folder,
                                      const SharedTexts& texts) {
  item.expect_keys({"op", "source", "code", "entry", "siblings", "params", "defines", "options",
                    "include_paths", "headers", "compiler", "arch"});
  const std::shared_ptr<const UserSource> source = read_user_source(item, folder, texts);
  const std::optional<JsonNode> defines = item.find("defines");
  const std::optional<JsonNode> siblings = item.find("siblings");
  const std::optional<JsonNode> params = item.find("params");
  const std::vector<std::string> names = params ? params->keys() : std::vector<std::string>{};

  std::vector<std::vector<std::optional<JsonNode>>> axes;
  const auto add_axis = [&](const JsonNode& node) {
    const std::vector<JsonNode> values = values_of(node);
    axes.emplace_back(values.begin(), values.end());
  };
  for (const std::string& name : names) add_axis((*params)[name]);
  add_axis(item["entry"]);

  Substitution substitution;
  KernelBudget budget;
  std::vector<KernelSpec> kernels;
  for_each_combination(item, axes, [&](const std::vector<std::optional<JsonNode>>& values) {
    KernelSpec& kernel = kernels.emplace_back(KernelSpec{.source = source});
    for (std::size_t i = 0; i < names.size(); ++i) {
      substitution.set(names[i], values[i]->scalar_text());
      kernel.params.emplace_back(names[i], *values[i]);
    }
    kernel.entry = entry_of(*values.back(), substitution);
    for (const JsonNode& sibling : siblings ? siblings->items() : std::vector<JsonNode>{}) {
      kernel.other_entries.push_back(entry_of(sibling, substitution));
    }
    for (const JsonNode& define : defines ? defines->items() : std::vector<JsonNode>{}) {
      kernel.defines.push_back(substitution.apply(define));
    }
    at_place_of(item, [&] { budget.charge(kernel); });
  });
  for (const std::string& name : names) {
    if (substitution.was_used(name)) continue;
    (*params)[name].reject(formatted("neither entry nor defines has {{{}}} in it", name));
  }
  return kernels;
}

std::vector<KernelSpec> with_each_target(const std::vector<KernelSpec>& kernels,
                                         const std::vector<Target>& targets) {
  KernelBudget budget;
  std::vector<KernelSpec> all;
  for (const KernelSpec& kernel : kernels) {
    for (const Target target : kernel.arch ? std::vector{*kernel.arch} : targets) {
      budget.charge(kernel);
      all.emplace_back(kernel).arch = target;
    }
  }
  return all;
}

std::vector<Target> targets_in(const JsonNode& node) {
  std::set<Target> targets;
  for (const JsonNode& value : values_of(node)) {
    const std::string list = value.scalar_text();
    for (const Target target : at_place_of(value, [&] { return parse_targets(list); })) {
      targets.insert(target);
    }
  }
  return {targets.begin(), targets.end()};
}

}  // namespace

void KernelBudget::charge(const KernelSpec& kernel) {
  if (++kernels_ > kMaxKernels) refuse("{}", too_many_kernels());
  if (kernel.source == nullptr) return;
  const auto add = [this](const auto&... texts) {
    text_bytes_ += ((sizeof texts + texts.size()) + ...);
  };
  const UserSource& source = *kernel.source;
  add(kernel.entry, source.code, source.path);
  for (const auto* list :
       {&kernel.other_entries, &kernel.defines, &source.options, &source.include_paths}) {
    std::ranges::for_each(*list, add);
  }
  for (const auto& [name, text] : source.headers) add(name, text);
  for (const auto& [name, value] : kernel.params) add(name, value.text());
  if (text_bytes_ > kMaxTextBytes) refuse("{}", too_much_text());
}

std::vector<KernelSpec> expand_item(const JsonNode& item, const std::string& folder,
                                    const SharedTexts& texts) {
  std::vector<KernelSpec> kernels =
      item.find("op") ? expand_op(item) : expand_source(item, folder, texts);
  const std::optional<JsonNode> arch = item.find("arch");
  if (!arch) return kernels;
  const std::vector<Target> targets = targets_in(*arch);
  return at_place_of(item, [&] { return with_each_target(kernels, targets); });
}

void KernelList::add_manifest(const std::string& path) {
  const JsonNode manifest = JsonNode::read(path);
  manifest.expect_keys({"kernels"});
  // A pipe has no folder of its own.
  const bool piped = path.starts_with("/dev/fd/") || path == "/dev/stdin";
  add_items(manifest["kernels"], piped ? "" : absolute_path(folder_of(path)));
}

void KernelList::add_items(const JsonNode& items, const std::string& folder) {
  SharedTexts texts;
  for (const JsonNode& item : items.items()) texts.merge(shared_texts_in(item));
  for (const JsonNode& item : items.items()) {
    for (KernelSpec& kernel : expand_item(item, folder, texts)) {
      at_place_of(items, [&] { budget_.charge(kernel); });
      kernels_.push_back(std::move(kernel));
    }
    if (item.find("arch") && core::asks_for_ptx(item["arch"].dump())) asks_for_ptx_ = true;
  }
}

std::vector<KernelSpec> KernelList::for_targets(const std::vector<Target>& targets) const {
  std::vector<KernelSpec> kernels =
      targets.empty() ? kernels_ : with_each_target(kernels_, targets);
  std::set<Digest> seen;
  std::erase_if(kernels, [&](const KernelSpec& kernel) {
    return !seen.insert(Digest::of(Json::object(kernel.manifest_item()).text())).second;
  });
  return kernels;
}

}  // namespace jitney::core
