#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "runtime/tune/candidates.hpp"

namespace jitney::core {

struct Choice {
  std::size_t index;       // of the candidate
  std::string report;      // JSON
  bool is_checked = true;  // or else it serves one call, and is not kept
};

/// The place in the disk cache for one problem's choice on one model of GPU.
class ChoiceSlot {
 public:
  ChoiceSlot(const Candidates& candidates, Values problem, double tolerance,
             const cuda::Device& device);

  /// The problem and the GPU, for messages.
  [[nodiscard]] const std::string& name() const { return name_; }

  [[nodiscard]] std::optional<Choice> read() const;

  /// Stores what `tune` returns, unless another thread or process gets there first.
  [[nodiscard]] Choice fill(const std::function<Choice()>& tune) const;

 private:
  void write(const Choice& choice) const;

  const Candidates& candidates_;
  BuildContext& context_;
  std::string name_;
  EntryKey key_;
  std::vector<Digest> requests_;  // of each candidate's kernel
};

}  // namespace jitney::core
