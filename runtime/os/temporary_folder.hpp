#pragma once

#include <string>

namespace jitney::core {

/// A new folder under TMPDIR, which is removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::string& root() const { return root_; }
  [[nodiscard]] std::string path(const std::string& name) const { return root_ + '/' + name; }

  /// Makes the folders on the way, and returns the file's path.
  std::string write(const std::string& name, const std::string& text) const;

 private:
  std::string root_;
};

}  // namespace jitney::core
