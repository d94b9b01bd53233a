// What can be learnt of shared libraries without loading them.
#pragma once

#include <string>
#include <vector>

namespace jitney::core {

/// The paths of the libraries that this process has loaded.
std::vector<std::string> loaded_libraries();

/// The file that holds jitney's own code.
std::string own_library();

/// The folders that dlopen() would search for jitney: run paths, LD_LIBRARY_PATH, the system's.
std::vector<std::string> loader_folders();

/// The paths in the loader's cache whose file names start with `prefix`.
std::vector<std::string> libraries_in_loader_cache(const std::string& prefix);

/// Bytes that tell this build of a library from any other. For one that is loaded they describe
/// the code in memory, whatever has become of the file. Empty if there is no such library.
std::string build_id(const std::string& path);

}  // namespace jitney::core
