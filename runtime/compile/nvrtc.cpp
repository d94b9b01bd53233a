#include "runtime/compile/nvrtc.hpp"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <atomic>
#include <clocale>
#include <csignal>
#include <map>
#include <memory>
#include <tuple>

#include <nvrtc.h>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/compile/shared_objects.hpp"
#include "runtime/compile/signatures.hpp"
#include "runtime/os/file.hpp"
#include "runtime/os/process.hpp"

namespace jitney::core {
namespace {

constexpr int kOldestVersion = 12040;
constexpr int kFirstVersionWithOwnCache = 12090;

constinit std::atomic<int64_t> pass_count = 0;

template <class Function>
Function* resolve(void* library, const char* name) {
  void* address = dlsym(library, name);
  if (address == nullptr) fail(JITNEY_ERROR_UNAVAILABLE, "this is not NVRTC: {}", dlerror());
  return reinterpret_cast<Function*>(address);
}

jitney_status status_for(nvrtcResult failure) {
  if (failure == NVRTC_ERROR_OUT_OF_MEMORY) return JITNEY_ERROR_OUT_OF_MEMORY;
  // It gives this one when it cannot open its companion library.
  if (failure == NVRTC_ERROR_BUILTIN_OPERATION_FAILURE) return JITNEY_ERROR_UNAVAILABLE;
  return JITNEY_ERROR_COMPILE;
}

// NVRTC opens its companion by name, which fails in a wheel unless that name is already loaded.
void preload_builtins(const std::string& nvrtc_path, int version) {
  const std::string folder = folder_of(real_path(nvrtc_path).value_or(nvrtc_path));
  dlopen(formatted("{}/libnvrtc-builtins.so.{}", folder, cuda_version_text(version)).c_str(),
         RTLD_NOW | RTLD_LOCAL);
}

std::vector<const char*> c_strings(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers;
  pointers.reserve(texts.size());
  for (const std::string& text : texts) pointers.push_back(text.c_str());
  return pointers;
}

// NVRTC resolves a header's own includes from the header's name, which for a relative name means
// the working directory. So that name only forwards to an absolute one, which holds the text.
struct HeaderTable {
  explicit HeaderTable(const Program& program) {
    for (const auto& [name, text] : program.headers) {
      const std::string absolute = formatted("{}/{}", kMemoryFolder, name);
      names.insert(names.end(), {std::string(name), absolute});
      texts.insert(texts.end(), {formatted("#include \"{}\"\n", absolute), std::string(text)});
    }
    for (const auto& [path, text] : program.files) {
      names.push_back(path);
      texts.push_back(text);
    }
  }

  std::vector<std::string> names;
  std::vector<std::string> texts;
};

// Puts back what a compile changes in its host. NVRTC before 12.6.2 leaves the thread in the C
// locale. Every release borrows three signals, and gives their handlers back through signal(),
// which drops SA_SIGINFO and SA_ONSTACK, and adds SA_RESTART: Ctrl-C then interrupts no read().
class HostState {
 public:
  HostState() {
    for (auto& [signal, action] : actions_) sigaction(signal, nullptr, &action);
  }
  HostState(const HostState&) = delete;
  HostState& operator=(const HostState&) = delete;

  ~HostState() {
    uselocale(locale_);
    for (const auto& [signal, before] : actions_) {
      Action now{};
      sigaction(signal, nullptr, &now);
      const bool is_plain = (now.sa_flags & (SA_SIGINFO | SA_ONSTACK)) == 0;
      const bool was_plain =
          (before.sa_flags & (SA_SIGINFO | SA_ONSTACK | SA_RESTART)) == SA_RESTART;
      if (is_plain && !was_plain && now.sa_handler == before.sa_handler &&
          now.sa_flags != before.sa_flags)
        sigaction(signal, &before, nullptr);
    }
  }

 private:
  using Action = struct sigaction;

  locale_t locale_ = uselocale(nullptr);
  std::array<std::pair<int, Action>, 3> actions_{{{SIGINT, {}}, {SIGTERM, {}}, {SIGXFSZ, {}}}};
};

std::vector<std::string> command_line(const Program& program, Target target, int version,
                                      const std::vector<std::string>& toolkit_paths) {
  std::vector<std::string> options = program.options;
  options.push_back("--gpu-architecture=" + target.name());
  // NVRTC's own cache calls cuInit, after which a forked child could not use CUDA.
  if (version >= kFirstVersionWithOwnCache) options.emplace_back("--no-cache");
  for (const std::string& folder : program.include_paths) options.push_back("-I" + folder);
  for (const std::string& folder : toolkit_paths) options.push_back("-I" + folder);
  return options;
}

}  // namespace

struct Nvrtc::Functions {
  void check(nvrtcResult result) const {
    if (result != NVRTC_SUCCESS) fail(status_for(result), "NVRTC gave {}", GetErrorString(result));
  }

  template <class GetSize, class Get>
  std::string fetch(nvrtcProgram program, GetSize get_size, Get get) const {
    std::size_t size = 0;
    check(get_size(program, &size));
    std::string bytes(size, '\0');
    if (size > 0) check(get(program, bytes.data()));
    return bytes;
  }

  void* library;
#define JITNEY_RESOLVE(name) \
  decltype(&nvrtc##name) name = resolve<decltype(nvrtc##name)>(library, "nvrtc" #name)
  JITNEY_RESOLVE(Version);
  JITNEY_RESOLVE(GetErrorString);
  JITNEY_RESOLVE(GetNumSupportedArchs);
  JITNEY_RESOLVE(GetSupportedArchs);
  JITNEY_RESOLVE(CreateProgram);
  JITNEY_RESOLVE(DestroyProgram);
  JITNEY_RESOLVE(AddNameExpression);
  JITNEY_RESOLVE(CompileProgram);
  JITNEY_RESOLVE(GetLoweredName);
  JITNEY_RESOLVE(GetProgramLogSize);
  JITNEY_RESOLVE(GetProgramLog);
  JITNEY_RESOLVE(GetCUBINSize);
  JITNEY_RESOLVE(GetCUBIN);
  JITNEY_RESOLVE(GetPTXSize);
  JITNEY_RESOLVE(GetPTX);
#undef JITNEY_RESOLVE
};

Nvrtc::Nvrtc(const std::string& path) {
  const CompilerScope scope;
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail(JITNEY_ERROR_UNAVAILABLE, "cannot open NVRTC: {}", dlerror());
  renew_exit_hook();
  functions_ = std::make_shared<const Functions>(Functions{library});

  int major = 0;
  int minor = 0;
  functions_->check(functions_->Version(&major, &minor));
  release_.version = 1000 * major + 10 * minor;
  if (release_.version < kOldestVersion) {
    fail(JITNEY_ERROR_UNAVAILABLE, "{} is NVRTC {}, and {} is the minimum", path,
         cuda_version_text(release_.version), cuda_version_text(kOldestVersion));
  }
  preload_builtins(path, release_.version);

  const link_map* loaded = nullptr;
  build_id_ = core::build_id(
      dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) == 0 ? loaded->l_name : path);
  const ProcessLock lock;  // NVRTC builds this list on first use, and two threads may be here
  int count = 0;
  functions_->check(functions_->GetNumSupportedArchs(&count));
  release_.capabilities.resize(count);
  functions_->check(functions_->GetSupportedArchs(release_.capabilities.data()));
}

const Nvrtc& Nvrtc::open(const std::string& path) {
  static std::map<std::string, Nvrtc>* opened = nullptr;  // never destroyed
  {
    const ProcessLock lock;
    if (opened == nullptr) opened = new std::map<std::string, Nvrtc>;
    if (const auto found = opened->find(path); found != opened->end()) return found->second;
  }
  Nvrtc nvrtc(path);
  const ProcessLock lock;
  return opened->try_emplace(path, std::move(nvrtc)).first->second;
}

int64_t Nvrtc::passes() {
  return pass_count;
}

void Nvrtc::warm_up(Target target) const {
  if (const ProcessLock lock; warm_targets_.contains(target)) return;
  const Program empty{.entries = {"empty"},
                      .code = "__global__ void empty() {}",
                      .path = formatted("{}/empty.cu", kMemoryFolder)};
  std::ignore = compile(empty, target, {});
}

Compilation Nvrtc::compile(const Program& program, Target target,
                           const std::vector<std::string>& toolkit_paths) const {
  const Functions& call = *functions_;
  const HeaderTable headers(program);
  const std::vector<std::string> options =
      command_line(program, target, release_.version, toolkit_paths);
  const std::string code =
      (program.has_signatures ? signature_declarations(program.compiler) : "") + program.code;

  const CompilerScope scope;
  const HostState kept;
  nvrtcProgram handle = nullptr;
  call.check(call.CreateProgram(&handle, code.c_str(), program.path.c_str(),
                                static_cast<int>(headers.names.size()),
                                c_strings(headers.texts).data(), c_strings(headers.names).data()));
  const std::unique_ptr<nvrtcProgram, decltype(call.DestroyProgram)> owner(&handle,
                                                                           call.DestroyProgram);
  for (const std::string& entry : program.entries) {
    call.check(call.AddNameExpression(handle, entry.c_str()));
    if (!program.has_signatures) continue;
    call.check(call.AddNameExpression(handle, signature_of(entry).c_str()));
  }
  ++pass_count;
  const nvrtcResult result =
      call.CompileProgram(handle, static_cast<int>(options.size()), c_strings(options).data());

  if (const ProcessLock lock; result == NVRTC_SUCCESS && warm_targets_.insert(target).second) {
    renew_exit_hook();
  }

  const std::string raw_log = call.fetch(handle, call.GetProgramLogSize, call.GetProgramLog);
  const std::string log(trimmed(std::string_view(raw_log).substr(0, raw_log.find('\0'))));
  if (result != NVRTC_SUCCESS) {
    fail(status_for(result), "{} does not compile for {} with NVRTC {}:\n{}",
         joined(program.entries, ", "), target.name(), cuda_version_text(release_.version),
         log.empty() ? call.GetErrorString(result) : log);
  }
  Compilation compilation{.cubin = call.fetch(handle, call.GetCUBINSize, call.GetCUBIN),
                          .log = log,
                          .ptx = call.fetch(handle, call.GetPTXSize, call.GetPTX)};
  for (const std::string& entry : program.entries) {
    const char* symbol = nullptr;
    call.check(call.GetLoweredName(handle, entry.c_str(), &symbol));
    // A kernel has a section of its own.
    if (compilation.cubin.find(formatted(".text.{}{}", symbol, '\0')) == std::string::npos) {
      fail_as_no_kernel(entry);
    }
    compilation.symbols.emplace_back(symbol);
    if (!program.has_signatures) continue;
    call.check(call.GetLoweredName(handle, signature_of(entry).c_str(), &symbol));
    compilation.signatures.emplace_back(symbol);
  }
  return compilation;
}

}  // namespace jitney::core
