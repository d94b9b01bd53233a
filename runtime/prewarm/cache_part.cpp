#include "runtime/prewarm/cache_part.hpp"

#include "runtime/jit/request.hpp"
#include "runtime/prewarm/manifest.hpp"

namespace jitney::core {

CachePart part_named_by(const std::vector<std::string>& manifests, const Settings& settings) {
  KernelList list;
  for (const std::string& path : manifests) list.add_manifest(path);
  CachePart part;
  for (KernelSpec& kernel : list.for_targets({})) {
    Digest request = Request(kernel, {}).fingerprint;
    part.choices.insert(choice_field(request));
    kernel.line_info = settings.line_info;
    if (kernel.line_info) request = Request(kernel, {}).fingerprint;
    part.kernels.emplace(std::pair(request, kernel.arch), kernel.name());
  }
  return part;
}

}  // namespace jitney::core
