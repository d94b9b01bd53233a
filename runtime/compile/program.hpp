#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace jitney::core {

/// The folder of text that has no file. It does not exist, so NVRTC finds no include in it; with a
/// relative name NVRTC would look in the working directory.
inline constexpr const char* kMemoryFolder = "/<memory>";

enum class CompilerKind { nvrtc, nvcc };

/// Takes "nvrtc" and "nvcc" in any case, and refuses other text as the argument "compiler".
CompilerKind parse_compiler(std::string_view text);

/// "NVRTC" or "nvcc".
const char* name_of(CompilerKind compiler);

/// All that a compile reads, but for the target and the headers on disk.
struct Program {
  std::vector<std::string> entries;  // at least one
  std::string code;
  std::string path;  // absolute
  std::vector<std::string> options;
  std::vector<std::string> include_paths;  // absolute
  std::vector<std::string> toolkit_paths;  // the listed folders that hold CUDA's headers, set apart
  std::map<std::string_view, std::string_view> headers;  // name -> text, borrowed
  bool reads_files = true;      // false promises that `headers` are all that it includes
  bool has_signatures = false;  // see signatures.hpp
  CompilerKind compiler = CompilerKind::nvrtc;
  std::map<std::string, std::string> files;  // path -> the text that NVRTC gets in its place
};

struct Compilation {
  std::string cubin;
  std::vector<std::string> symbols;  // the entries' mangled names
  std::string log;
  std::vector<std::string> signatures;  // one for each entry, if the program has them
  std::string ptx;
};

/// For an entry that the compiler took, such as the name of a variable.
[[noreturn]] void fail_as_no_kernel(const std::string& entry);

/// What a compiler says of itself.
struct Release {
  int version = 0;                // 12040 for 12.4, as the driver counts
  std::vector<int> capabilities;  // in rising order: 80, 86 and so on
};

}  // namespace jitney::core
