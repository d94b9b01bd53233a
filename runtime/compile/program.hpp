#pragma once

#include <map>
#include <string>
#include <vector>

namespace jitney::core {

/// The folder of text that has no file. It does not exist, so NVRTC finds no include in it; with a
/// relative name NVRTC would look in the working directory.
inline constexpr const char* kMemoryFolder = "/<memory>";

/// All that a compile reads, but for the target and the headers on disk.
struct Program {
  std::string entry;
  std::string code;
  std::string path;  // absolute
  std::vector<std::string> options;
  std::vector<std::string> include_paths;      // absolute
  std::map<std::string, std::string> headers;  // name -> text
  bool reads_files = true;                     // false promises that `headers` are all it includes

  /// Adds a user's options for NVRTC. Include paths move to `include_paths`, where a relative one
  /// starts at `folder`. Options that would make the key incomplete or yield no cubin are refused.
  void add_options(const std::vector<std::string>& given, const std::string& folder);
};

}  // namespace jitney::core
