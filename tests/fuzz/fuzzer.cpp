#include "tests/fuzz/fuzzer.hpp"

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "runtime/base/error.hpp"
#include "runtime/base/hash.hpp"

namespace jitney::fuzz {

void require(bool holds, const char* property) {
  if (holds) return;
  std::fprintf(stderr, "this does not hold: %s\n", property);
  std::abort();
}

std::size_t repair_checksum(std::string& bytes, std::size_t offset) {
  constexpr std::size_t kSizeAt = 8;
  constexpr std::size_t kChecksumAt = 16;
  constexpr std::size_t kBodyAt = 32;
  if (offset + kBodyAt > bytes.size()) return 0;
  uint64_t size = 0;
  std::memcpy(&size, &bytes[offset + kSizeAt], sizeof size);
  if (size < kBodyAt || size > bytes.size() - offset) return 0;
  const core::Digest checksum = core::Digest::of({&bytes[offset + kBodyAt], size - kBodyAt});
  std::memcpy(&bytes[offset + kChecksumAt], &checksum, sizeof checksum);
  return size;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, std::size_t size) {
  try {
    check({reinterpret_cast<const char*>(data), size});
  } catch (const Error& error) {
    require(error.status() == JITNEY_ERROR_INVALID_ARGUMENT, "bad input is refused as such");
    require(*error.what() != '\0', "a refusal has a message");
  }
  return 0;
}

}  // namespace jitney::fuzz
