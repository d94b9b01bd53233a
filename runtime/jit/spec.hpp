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

class SourceSnapshot;

/// A user's source, and how to compile it. Kernels that differ only in their entry share one.
struct UserSource {
  std::string code;  // used where `path` is empty
  std::string path;  // absolute, like `include_paths`
  std::vector<std::string> options;
  std::vector<std::string> include_paths;
  std::map<std::string, std::string> headers;
  CompilerKind compiler = CompilerKind::nvrtc;  // parse_compiler() reads it; set before normalize()

  /// Checks the fields, moves the include paths out of the options, and makes the paths absolute,
  /// from `folder` or with "" from the working directory.
  void normalize(const std::string& folder);
};

/// A tuning's trial is not recorded, since only its winner will be needed again.
enum class Purpose : bool { use, trial };

/// One kernel as it was asked for: a built-in op with its values, or an entry in a user's source.
struct KernelSpec {
  const Op* op = nullptr;
  std::vector<int64_t> values;

  std::shared_ptr<const UserSource> source;
  std::string entry;
  /// Compiled with `entry` as one module: one cubin, cache entry and Build, and so one set of
  /// globals. Artifact::symbols() names them all. A manifest calls these "siblings".
  std::vector<std::string> other_entries;
  std::vector<std::string> defines;
  Json::Members params;  // what a manifest filled into those three, for its report

  std::optional<Target> arch;  // only if the user named one

  /// Null, or what read_sources() has read.
  std::shared_ptr<const SourceSnapshot> snapshot;

  Purpose purpose = Purpose::use;
  bool line_info = false;  // the runtime's setting, which is no part of a manifest

  /// Reads and hashes the source and its headers now. Copies of this spec may then change their
  /// entries, defines and arch, and cost no further reading, yet have the keys of lone kernels.
  /// The copies stand for the files as they are now, and get cached kernels of that text. One that
  /// has to be compiled after a change gets the new text, with a warning, and is not stored.
  void read_sources();

  /// `entry`, and then `other_entries`.
  [[nodiscard]] std::vector<std::string> entries() const;

  /// "hisparse_load<2048, 4096, 656>", or "fill, sum<4>" for a module.
  [[nodiscard]] std::string name() const;

  /// Reads the source's file, unless there is a snapshot. The program borrows its headers from
  /// `source`.
  [[nodiscard]] Program program() const;

  /// The keys of the manifest item that stands for this kernel. Paths under `folder` are relative.
  [[nodiscard]] Json::Members manifest_item(const std::string& folder = "") const;
};

/// The value as a manifest spells it.
Json op_value_json(const OpParam& param, int64_t value);

}  // namespace jitney::core
