#include "runtime/jit/history.hpp"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "runtime/base/error.hpp"
#include "runtime/jit/recording_file.hpp"
#include "runtime/jit/shared_texts.hpp"
#include "runtime/os/process.hpp"
#include "runtime/os/workers.hpp"

namespace jitney::core {
namespace {

constexpr std::size_t kMaxKernelsListed = 10'000;  // a failing call may be repeated for ever
constexpr std::size_t kBytesAroundAnItem = 32;     // at most
constexpr std::chrono::milliseconds kTimeBetweenAttempts(250);

}  // namespace

void Statistics::add(const KernelSpec& spec, Target target, const std::string& status,
                     double milliseconds) {
  Json kernel = Json::object({{"name", spec.name()},
                              {"arch", target.name()},
                              {"status", status},
                              {"milliseconds", milliseconds}});
  const ProcessLock lock;
  ++counts_[status];
  if (kernels_.size() < kMaxKernelsListed) kernels_.push_back(std::move(kernel));
}

Json Statistics::report() const {
  const ProcessLock lock;
  Json::Members report(counts_.begin(), counts_.end());
  report.emplace_back("kernels", Json::lines(kernels_));
  return Json::object(report);
}

// A server may never ask for another kernel, so a failed write cannot wait for the next one. It is
// tried again in the background, and a last time when the runtime or the process ends.
class Recording::Writer : public std::enable_shared_from_this<Writer> {
 public:
  explicit Writer(std::string path) : file_(std::move(path)) {}
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer() { catch_up(); }

  void add(const KernelSpec& spec) {
    try {
      file_.add(Json::object(spec.manifest_item(folder_of(file_.path()))).text());
    } catch (const Error& error) {
      if (error.status() == JITNEY_ERROR_IO) keep_trying();
      throw;
    }
  }

  /// False if another attempt may do more.
  bool catch_up() noexcept {
    try {
      file_.flush();
      return true;
    } catch (const Error& error) {
      return error.status() != JITNEY_ERROR_IO;
    } catch (const std::exception&) {
      return false;
    }
  }

 private:
  using Handle = std::weak_ptr<Writer>;

  void keep_trying() {
    if (!heeds_exit_.exchange(true)) on_exit(at_exit, new Handle(weak_from_this()));
    if (trying_in_.exchange(getpid()) == getpid()) return;
    if (!start_thread([handle = weak_from_this()] { try_later(handle); })) trying_in_ = 0;
  }

  static void try_later(const Handle& handle) {
    while (true) {
      std::this_thread::sleep_for(kTimeBetweenAttempts);
      const std::shared_ptr<Writer> writer = handle.lock();
      if (writer == nullptr) return;
      writer->trying_in_ = 0;  // first, so that a failure from now on finds a thread, or starts one
      if (writer->catch_up() || writer->trying_in_.exchange(getpid()) == getpid()) return;
    }
  }

  static void at_exit(int /*code*/, void* argument) {
    const std::unique_ptr<Handle> handle(static_cast<Handle*>(argument));
    if (const std::shared_ptr<Writer> writer = handle->lock()) writer->catch_up();
  }

  RecordingFile file_;
  std::atomic<pid_t> trying_in_ = 0;
  std::atomic<bool> heeds_exit_ = false;
};

Recording::Recording(std::string path, Log& log)
    : writer_(path.empty() ? nullptr : std::make_shared<Writer>(std::move(path))), log_(log) {}

void Recording::add(const KernelSpec& spec) {
  if (spec.purpose == Purpose::trial) return;
  const Json item = Json::object(spec.manifest_item());
  const Digest digest = Digest::of(item.text());
  if (const ProcessLock lock; !seen_.insert(digest).second) return;
  keep(JsonNode::parse(item.text(), "the recording"));
  try {
    if (writer_ != nullptr) writer_->add(spec);
  } catch (const Error& error) {
    const bool may_pass = error.status() == JITNEY_ERROR_IO;
    log_.warn_once(may_pass ? "late recording" : "recording",
                   formatted("kernels are not being recorded{}: {}", may_pass ? " for now" : "",
                             error.what()));
  }
}

void Recording::keep(const JsonNode& item) {
  const std::string text = with_references(item, [this](const std::string& digest) {
    const ProcessLock lock;
    return shared_texts_.contains(digest);
  });
  const JsonNode kept = JsonNode::parse(text, "the recording");
  const SharedTexts texts = shared_texts_in(kept);
  Json json(kept);

  const ProcessLock lock;
  if (bytes_ + text.size() + kBytesAroundAnItem > kMaxRecordingBytes) {
    is_full_ = true;
    return;
  }
  bytes_ += text.size() + kBytesAroundAnItem;
  items_.push_back(std::move(json));
  for (const auto& [digest, node] : texts) shared_texts_.insert(digest);
}

Json Recording::manifest() const {
  if (writer_ != nullptr) writer_->catch_up();
  const Json last = JsonNode::parse(kItemOfAFullRecording, "");
  std::vector<Json> items;
  {
    const ProcessLock lock;
    items = items_;
    if (is_full_) items.push_back(last);
  }
  return Json::object({{"kernels", Json::lines(items)}});
}

}  // namespace jitney::core
