// What sources that were written for nvcc take for granted, and NVRTC lacks: the standard headers,
// a few names that need no header, and functions with no execution space.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "runtime/base/hash.hpp"
#include "runtime/compile/header_scan.hpp"
#include "runtime/compile/nvrtc.hpp"

namespace jitney::core {

/// Name -> text. Each stands in for the standard header of its name.
const std::map<std::string, std::string>& standard_headers();

/// Name -> its definition, for the names that nvcc's sources use without an include.
const std::map<std::string, std::string>& predefined_names();

/// The text that comes before a source: the definitions of all other predefined names.
std::string prelude_without(const std::set<std::string>& left_out);

/// Covers the text of all additions.
const Digest& additions_digest();

/// Whether the source is sure to include a standard header that nothing else supplies.
bool needs_additions(const Program& program, const std::vector<std::string>& toolkit_paths);

/// As Nvrtc::compile(). What the source has of its own takes the place of an addition.
Compilation compile_with_additions(const Nvrtc& nvrtc, const Program& program,
                                   const HeaderScan& scan, Target target,
                                   const std::vector<std::string>& toolkit_paths);

}  // namespace jitney::core
