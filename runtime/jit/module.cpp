#include "runtime/jit/module.hpp"

#include <algorithm>
#include <span>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/cuda/cubin.hpp"
#include "runtime/jit/loaded_code.hpp"
#include "runtime/jit/symbols.hpp"

namespace jitney::core {

Module::Module(std::shared_ptr<Runtime> runtime, const std::vector<KernelSpec>& specs,
               const cuda::Device* device)
    : runtime_(std::move(runtime)), device_(device) {
  const KernelSpec& first = specs.front();
  is_in_family_ = first.snapshot != nullptr;
  entries_ = first.op != nullptr ? std::vector{first.name()} : first.entries();
  for (const KernelSpec& spec : specs) builds_.push_back(runtime_->build(spec, device));
  for (const auto& build : builds_) build->start(runtime_->workers());
}

Module::Module(std::shared_ptr<Runtime> runtime, std::string cubin,
               std::vector<std::string> entries, const cuda::Device* device)
    : runtime_(std::move(runtime)), entries_(std::move(entries)), device_(device) {
  const std::vector<std::string> kernels = cuda::symbols_of(cubin).kernels;
  std::vector<std::string> symbols;
  symbols.reserve(entries_.size());
  for (const std::string& entry : entries_) {
    symbols.push_back(symbol_named(symbols.empty() ? "entry" : "siblings", entry, kernels));
  }
  given_ = Artifact{.entry = {.symbol = joined(symbols, " "), .cubin = std::move(cubin)}};
}

bool Module::poll() const {
  const LogDelivery delivery(runtime_->build_context().log);
  for (const auto& build : builds_) build->start(runtime_->workers());  // anew, after a fork
  return std::ranges::all_of(builds_, &Build::done);
}

void Module::hurry() const {
  if (std::ranges::all_of(builds_, &Build::is_taken)) return;
  run_in_background([wanted = std::vector<std::weak_ptr<Build>>(builds_.begin(), builds_.end())] {
    for (const std::weak_ptr<Build>& next : wanted) {
      if (const std::shared_ptr<Build> build = next.lock()) build->run_unless_taken();
    }
  });
}

const Artifact& Module::wait() const {
  for (const auto& build : builds_) {
    // The family's other kernels have the old text, and may disagree with this one on a layout.
    if (build->wait().outdated && is_in_family_) {
      fail(JITNEY_ERROR_COMPILE, "cannot compile {}, because a header changed: make a new family",
           entries_.front());
    }
  }
  return given_ ? *given_ : builds_.front()->wait();
}

const cuda::Device* Module::device() const {
  const cuda::Function* first = first_;
  return first != nullptr ? &first->device() : device_;
}

const cuda::Function& Module::load_first(const cuda::Device& device) const {
  if (given_)
    return load_code(device, given_->entry.cubin, given_->symbols().front(),
                     /*has_idle_variables=*/false);
  const cuda::Function& first = builds_.front()->load(device);
  for (const auto& other : std::span(builds_).subspan(1)) other->load(device);
  return first;
}

const cuda::Function& Module::load(std::size_t position) {
  const std::vector<std::string> symbols = wait().symbols();
  if (const cuda::Function* none = first_; none == nullptr) {
    first_.compare_exchange_strong(
        none, &load_first(device_ != nullptr ? *device_ : cuda::current_device()));
  }
  const cuda::Function& first = *first_;
  return symbols[position] == symbols.front() ? first : first.sibling(symbols[position]);
}

// Code that uses no variable is shared. Only a caller who asks for one needs a copy to hold it.
const cuda::Function& Module::home_of(const std::string& variable) {
  const cuda::Function& first = load(0);
  const Artifact& artifact = wait();
  if (!artifact.entry.has_idle_variables() || !may_be_written(variable)) return first;
  if (const cuda::Function* none = own_copy_; none == nullptr) {
    own_copy_.compare_exchange_strong(
        none, &load_code(first.device(), artifact.entry.cubin, artifact.symbols().front(),
                         /*has_idle_variables=*/false));
  }
  return *own_copy_;
}

}  // namespace jitney::core
