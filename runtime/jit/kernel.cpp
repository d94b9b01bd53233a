#include "runtime/jit/kernel.hpp"

#include <algorithm>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/cuda/cubin.hpp"
#include "runtime/cuda/resources.hpp"
#include "runtime/jit/symbols.hpp"

namespace jitney::core {

Kernel::Kernel(const Kernel& other, std::string_view name)
    : module_(other.module_),
      names_(other.names_),
      position_(std::ranges::find(names_, name) - names_.begin()) {
  if (position_ == names_.size()) {
    refuse_argument("entry", "expected one that was given with the kernel ({}), got {}",
                    joined(names_, "; "), Json(name).text());
  }
}

const Artifact& Kernel::wait() {
  const Artifact& artifact = module_->wait();
  if (module_->device() != nullptr) launcher();
  return artifact;
}

const Launcher& Kernel::load() {
  const cuda::Function& function = module_->load(position_);
  const cuda::ContextScope context(function.device());
  auto mine = std::make_unique<const Launcher>(function, module_->entries()[position_],
                                               module_->wait().signatures().at(position_));
  const Launcher* earlier = nullptr;
  return launcher_.compare_exchange_strong(earlier, mine.get()) ? *mine.release() : *earlier;
}

cuda::Variable Kernel::variable_named(std::string_view name) const {
  const std::string symbol =
      symbol_named("name", name, cuda::symbols_of(module_->wait().entry.cubin).variables);
  return {module_->home_of(symbol), symbol};
}

void Kernel::copy_variables_of(const Kernel& twin, CUstream stream) const {
  for (const std::string& symbol : cuda::symbols_of(module_->wait().entry.cubin).variables) {
    if (!may_be_written(symbol)) continue;
    const std::span own = cuda::find_variable({module_->home_of(symbol), symbol});
    const std::span theirs = cuda::find_variable({twin.module_->home_of(symbol), symbol});
    if (own.data() != theirs.data())
      cuda::copy_async(own.data(), theirs.data(), own.size(), stream);
  }
}

Json Kernel::info() {
  const Artifact& artifact = wait();
  const Entry& entry = artifact.entry;
  Json::Members info{{"name", module_->entries()[position_]},
                     {"symbol", symbol()},
                     {"status", module_->is_given() ? "given" : artifact.status()},
                     {"milliseconds", artifact.milliseconds},
                     {"cubin_bytes", entry.cubin.size()},
                     {"log", entry.log}};
  if (!module_->is_given()) {
    info.insert(info.end(), {{"arch", entry.key.target.name()},
                             {"nvrtc", cuda_version_text(entry.nvrtc_version)}});
  }
  if (const Launcher* loaded = launcher_.load()) {
    const cuda::Function& function = loaded->function();
    const cuda::ContextScope context(function.device());
    info.insert(
        info.end(),
        {{"device", function.device().ordinal},
         {"registers", function.attribute(CU_FUNC_ATTRIBUTE_NUM_REGS)},
         {"shared_bytes", function.attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)},
         {"local_bytes", function.attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)},
         {"max_threads_per_block", function.attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)},
         {"parameter_sizes", Json::list_of(function.parameter_sizes())}});
  }
  return Json::object(info);
}

}  // namespace jitney::core
