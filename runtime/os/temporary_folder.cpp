#include "runtime/os/temporary_folder.hpp"

#include <cstdlib>
#include <filesystem>

#include "runtime/os/file.hpp"

namespace jitney::core {

TemporaryFolder::TemporaryFolder()
    : root_(std::filesystem::canonical(std::filesystem::temp_directory_path()) / "jitney-XXXXXX") {
  if (mkdtemp(root_.data()) == nullptr) fail_on_file("create", root_);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(root_, ignored);
}

std::string TemporaryFolder::write(const std::string& name, const std::string& text) const {
  make_folders(folder_of(path(name)));
  write_atomically(path(name), text);
  return path(name);
}

}  // namespace jitney::core
