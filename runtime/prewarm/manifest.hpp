// Manifests: lists of kernels, in which a list of values means "each of these".
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "runtime/jit/shared_texts.hpp"
#include "runtime/jit/spec.hpp"

namespace jitney::core {

/// Refuses kernels past the limits on their number and on their text, inline code included.
class KernelBudget {
 public:
  void charge(const KernelSpec& kernel);

 private:
  std::size_t kernels_ = 0;
  std::size_t text_bytes_ = 0;
};

/// The kernels that one item stands for. Its paths start at `folder`, and it may refer to `texts`.
std::vector<KernelSpec> expand_item(const JsonNode& item, const std::string& folder,
                                    const SharedTexts& texts = {});

/// Gathers the kernels of several manifests.
class KernelList {
 public:
  void add_manifest(const std::string& path);
  void add_items(const JsonNode& items, const std::string& folder);

  /// Each kernel once: for its own target, or else for each of `targets`, or else for none.
  [[nodiscard]] std::vector<KernelSpec> for_targets(const std::vector<Target>& targets) const;

  /// Whether the target of some item has a "+PTX".
  [[nodiscard]] bool asks_for_ptx() const { return asks_for_ptx_; }

 private:
  std::vector<KernelSpec> kernels_;
  bool asks_for_ptx_ = false;
  KernelBudget budget_;
};

}  // namespace jitney::core
