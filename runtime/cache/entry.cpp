#include "runtime/cache/entry.hpp"

#include <bit>
#include <charconv>
#include <utility>

#include "runtime/base/format.hpp"
#include "runtime/base/text.hpp"
#include "runtime/os/file.hpp"

namespace jitney::core {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic("jitney\0\1", 8);
constexpr std::size_t kHeaderBytes = kMagic.size() + sizeof(uint64_t) + sizeof(Digest);
constexpr uint64_t kMaxEntryBytes = uint64_t{1} << 30;
constexpr std::string_view kSignaturesLine = "\n/<signatures> ";
constexpr std::string_view kChoiceLine = "\n/<choice> ";

template <class Value>
void put(std::string& bytes, const Value& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void put_text(std::string& bytes, std::string_view text) {
  put(bytes, uint64_t{text.size()});
  bytes += text;
}

// Past the end it gives zeros, and remembers.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(uint64_t count) {
    if (count > rest_.size()) overrun_ = true;
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  template <class Value>
  Value get() {
    Value value{};
    take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  std::string text() { return std::string(take(get<uint64_t>())); }

  [[nodiscard]] std::string_view rest() const { return rest_; }
  [[nodiscard]] bool overran() const { return overrun_; }

 private:
  std::string_view rest_;
  bool overrun_ = false;
};

Digest digest_from_hex(std::string_view hex) {
  Digest digest;
  if (hex.size() != 32) return digest;
  std::from_chars(hex.begin(), hex.begin() + 16, digest.high, 16);
  std::from_chars(hex.begin() + 16, hex.end(), digest.low, 16);
  return digest;
}

}  // namespace

std::string EntryKey::file_name() const {
  return formatted("{}-{}-{}.entry", request.hex(), target.name(), toolchain.hex());
}

std::optional<EntryKey> EntryKey::from_file_name(std::string_view name) {
  const std::vector<std::string> parts = split(name, "-.");
  const std::optional<Target> target = parts.size() == 4 ? Target::parse(parts[1]) : std::nullopt;
  if (!target) return std::nullopt;
  const EntryKey key{digest_from_hex(parts[0]), *target, digest_from_hex(parts[2])};
  return key.file_name() == name ? std::optional(key) : std::nullopt;
}

std::vector<std::string> Entry::signatures() const {
  const std::size_t line = later_fields.find(kSignaturesLine);
  if (line == std::string::npos) return {};
  const std::string_view rest =
      std::string_view(later_fields).substr(line + kSignaturesLine.size());
  return split(rest.substr(0, rest.find('\n')), " ");
}

bool Entry::has_idle_variables() const {
  return later_fields.find(kIdleVariablesField) != std::string::npos;
}

bool Entry::is_choice() const {
  return later_fields.starts_with(kChoiceLine);
}

std::string choice_field(const Digest& winner) {
  return std::string(kChoiceLine) + winner.hex();
}

std::string signatures_field(const std::vector<std::string>& signatures) {
  return signatures.empty() ? "" : std::string(kSignaturesLine) + joined(signatures, " ");
}

std::string serialize(const Entry& entry) {
  std::string body;
  put(body, entry.key.request);
  put(body, entry.key.toolchain);
  put(body, static_cast<uint64_t>(entry.nvrtc_version));
  put(body, entry.created);
  put_text(body, entry.key.target.name());
  for (const std::string* text : {&entry.name, &entry.symbol, &entry.log, &entry.cubin}) {
    put_text(body, *text);
  }
  body += entry.later_fields;
  std::string bytes(kMagic);
  put(bytes, uint64_t{kHeaderBytes + body.size()});
  put(bytes, Digest::of(body));
  return bytes += body;
}

std::optional<Entry> parse_entry(std::string_view bytes) {
  Reader reader(bytes);
  if (reader.take(kMagic.size()) != kMagic || reader.get<uint64_t>() != bytes.size()) {
    return std::nullopt;
  }
  if (const auto checksum = reader.get<Digest>(); checksum != Digest::of(reader.rest())) {
    return std::nullopt;
  }
  Entry entry;
  entry.key.request = reader.get<Digest>();
  entry.key.toolchain = reader.get<Digest>();
  const auto nvrtc_version = reader.get<uint64_t>();
  entry.created = reader.get<uint64_t>();
  const std::string target_name = reader.text();
  for (std::string* text : {&entry.name, &entry.symbol, &entry.log, &entry.cubin}) {
    *text = reader.text();
  }
  const std::optional<Target> target = Target::parse(target_name);
  if (reader.overran() || !target || target->name() != target_name ||
      !std::in_range<int>(nvrtc_version) || entry.cubin.empty()) {
    return std::nullopt;
  }
  entry.key.target = *target;
  entry.nvrtc_version = static_cast<int>(nvrtc_version);
  entry.later_fields = reader.rest();
  return entry;
}

std::string read_entry_bytes(const File& file, uint64_t offset) {
  const std::string header = file.read_at(offset, kHeaderBytes);
  Reader reader(header);
  if (reader.take(kMagic.size()) != kMagic) return "";
  const auto size = reader.get<uint64_t>();
  if (size < kHeaderBytes || size > kMaxEntryBytes || offset + size > file.size()) return "";
  return file.read_at(offset, size);
}

}  // namespace jitney::core
