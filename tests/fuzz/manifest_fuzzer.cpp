#include <ranges>

#include "runtime/prewarm/manifest.hpp"
#include "tests/fuzz/fuzzer.hpp"

namespace jitney::fuzz {
namespace {

constexpr std::size_t kKernelsToReplay = 4;

std::string item_of(const core::KernelSpec& kernel) {
  return core::Json::object(kernel.manifest_item()).text();
}

}  // namespace

void check(std::string_view input) {
  core::KernelList list;
  list.add_items(core::JsonNode::parse(input, "input")["kernels"], "/absent");
  const std::vector<core::KernelSpec> kernels = list.for_targets({{90}});

  for (const core::KernelSpec& kernel : kernels | std::views::take(kKernelsToReplay)) {
    require(kernel.arch && !kernel.name().empty(), "a kernel has a target and a name");
    const std::string item = item_of(kernel);
    const std::vector<core::KernelSpec> replayed =
        never_refused([&] { return expand_item(core::JsonNode::parse(item, "item"), "/absent"); });
    require(replayed.size() == 1 && item_of(replayed[0]) == item,
            "a kernel's own item stands for that kernel alone");
  }
}

}  // namespace jitney::fuzz
