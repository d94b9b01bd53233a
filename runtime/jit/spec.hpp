#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/compile/program.hpp"
#include "runtime/cuda/target.hpp"
#include "runtime/jit/op.hpp"
#include "runtime/json/json.hpp"

namespace jitney::core {

/// A user's source, and how to compile it. Kernels that differ only in their entry share one.
struct UserSource {
  std::string code;  // used where `path` is empty
  std::string path;  // absolute, like `include_paths`
  std::vector<std::string> options;
  std::vector<std::string> include_paths;
  std::map<std::string, std::string> headers;

  /// Checks the fields, moves the include paths out of the options, and makes the paths absolute,
  /// from `folder` or with "" from the working directory.
  void normalize(const std::string& folder);
};

/// One kernel as it was asked for: a built-in op with its values, or an entry in a user's source.
struct KernelSpec {
  const Op* op = nullptr;
  std::vector<int64_t> values;

  std::shared_ptr<const UserSource> source;
  std::string entry;
  std::vector<std::string> defines;
  Json::Members params;  // what a manifest filled into those two, for its report

  std::optional<Target> arch;  // only if the user named one

  /// "hisparse_load<2048, 4096, 656>".
  [[nodiscard]] std::string name() const;

  /// Reads the source's file. The program borrows its headers from `source`.
  [[nodiscard]] Program program() const;

  /// The keys of the manifest item that stands for this kernel. Paths under `folder` are relative.
  [[nodiscard]] Json::Members manifest_item(const std::string& folder = "") const;
};

/// The value as a manifest spells it.
Json op_value_json(const OpParam& param, int64_t value);

}  // namespace jitney::core
