// Your own kernels, for C++. kernel.h has the details.
#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include <jitney/kernel.h>
#include <jitney/runtime.hpp>

JITNEY_BEGIN_NAMESPACE

/// Give exactly one of `code`, `source` and `op`.
struct KernelOptions {
  std::string code{};
  std::string source{};
  std::string entry{};
  std::vector<std::string> defines{};
  std::vector<std::string> options{};
  std::vector<std::string> include_paths{};
  std::map<std::string, std::string> headers{};  // name -> text
  std::string op{};
  std::string op_params{};
  std::string arch{};
  jitney_device device{};
};

class Kernel {
 public:
  /// Starts the compile in the background.
  Kernel(const Runtime& runtime, const KernelOptions& from) {
    const std::vector<const char*> defines = pointers(from.defines);
    const std::vector<const char*> options = pointers(from.options);
    const std::vector<const char*> include_paths = pointers(from.include_paths);
    std::vector<jitney_header> headers;
    headers.reserve(from.headers.size());
    for (const auto& [name, text] : from.headers) headers.push_back({name.c_str(), text.c_str()});

    const jitney_kernel_options fields{.struct_size = sizeof(jitney_kernel_options),
                                       .code = or_null(from.code),
                                       .source = or_null(from.source),
                                       .entry = or_null(from.entry),
                                       .defines = defines.data(),
                                       .define_count = defines.size(),
                                       .options = options.data(),
                                       .option_count = options.size(),
                                       .include_paths = include_paths.data(),
                                       .include_path_count = include_paths.size(),
                                       .headers = headers.data(),
                                       .header_count = headers.size(),
                                       .op = or_null(from.op),
                                       .op_params = or_null(from.op_params),
                                       .arch = or_null(from.arch),
                                       .device = from.device};
    jitney_kernel* kernel = nullptr;
    check(jitney_kernel_create(runtime.get(), &fields, &kernel));
    handle_.reset(kernel);
  }

  [[nodiscard]] jitney_kernel* get() const noexcept { return handle_.get(); }

  /// Whether the compile has ended, well or badly.
  [[nodiscard]] bool poll() const {
    int32_t done = 0;
    check(jitney_kernel_poll(get(), &done));
    return done != 0;
  }

  void wait() const { check(jitney_kernel_wait(get())); }

  /// JSON, with the log and the use of registers and shared memory.
  [[nodiscard]] std::string info() const { return detail::text_from(jitney_kernel_info, get()); }

  [[nodiscard]] std::span<const std::byte> cubin() const {
    const void* data = nullptr;
    std::size_t size = 0;
    check(jitney_kernel_cubin(get(), &data, &size));
    return {static_cast<const std::byte*>(data), size};
  }

  /// Arguments are passed as they are, with no conversion: write 2.0F for a float.
  template <class... Args>
  void launch(jitney_launch_options options, jitney_stream stream, const Args&... args) const {
    static_assert((std::is_trivially_copyable_v<Args> && ...), "arguments are copied as bytes");
    options = detail::with_size(options);
    const std::array<const void*, sizeof...(Args)> arguments{std::addressof(args)...};
    constexpr std::array<std::size_t, sizeof...(Args)> kSizes{sizeof(Args)...};
    check(jitney_kernel_launch(get(), &options, arguments.data(), kSizes.data(), kSizes.size(),
                               stream));
  }

 private:
  struct Destroy {
    void operator()(jitney_kernel* kernel) const noexcept { jitney_kernel_destroy(kernel); }
  };

  static const char* or_null(const std::string& text) {
    return text.empty() ? nullptr : text.c_str();
  }

  static std::vector<const char*> pointers(const std::vector<std::string>& texts) {
    std::vector<const char*> result;
    result.reserve(texts.size());
    for (const std::string& text : texts) result.push_back(text.c_str());
    return result;
  }

  std::unique_ptr<jitney_kernel, Destroy> handle_;
};

JITNEY_END_NAMESPACE
