// Your own kernels, for C++. kernel.h has the details.
#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <jitney/kernel.h>
#include <jitney/kernel_arguments.hpp>
#include <jitney/runtime.hpp>

JITNEY_BEGIN_NAMESPACE

/// Give exactly one of `code`, `source`, `cubin` and `op`.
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
  std::string compiler{};
  std::vector<std::string> siblings{};
  std::span<const std::byte> cubin{};
  bool convert = false;  // has no effect
};

/// How many blocks can run at once.
struct Occupancy {
  int32_t blocks_per_sm;
  int32_t blocks;  // on the whole GPU
};

/// A __device__ or __constant__ variable. The address is the GPU's, which the host cannot read.
struct Variable {
  void* address;
  std::size_t size;
};

namespace detail {

/// Calls `use` with the options as the C ABI takes them.
template <class Use>
void with_fields(const KernelOptions& from, Use use) {
  const auto or_null = [](const std::string& text) {
    return text.empty() ? nullptr : text.c_str();
  };
  std::vector<jitney_header> headers;
  headers.reserve(from.headers.size());
  for (const auto& [name, text] : from.headers) headers.push_back({name.c_str(), text.c_str()});

  use(jitney_kernel_options{.struct_size = sizeof(jitney_kernel_options),
                            .code = or_null(from.code),
                            .source = or_null(from.source),
                            .entry = or_null(from.entry),
                            .defines = c_strings(from.defines).data(),
                            .define_count = from.defines.size(),
                            .options = c_strings(from.options).data(),
                            .option_count = from.options.size(),
                            .include_paths = c_strings(from.include_paths).data(),
                            .include_path_count = from.include_paths.size(),
                            .headers = headers.data(),
                            .header_count = headers.size(),
                            .op = or_null(from.op),
                            .op_params = or_null(from.op_params),
                            .arch = or_null(from.arch),
                            .device = from.device,
                            .compiler = or_null(from.compiler),
                            .siblings = c_strings(from.siblings).data(),
                            .sibling_count = from.siblings.size(),
                            .cubin = from.cubin.data(),
                            .cubin_bytes = from.cubin.size(),
                            .convert = from.convert ? 1 : 0});
}

}  // namespace detail

class Kernel {
 public:
  /// Starts the compile in the background.
  Kernel(const Runtime& runtime, const KernelOptions& options) {
    jitney_kernel* kernel = nullptr;
    detail::with_fields(options, [&](const jitney_kernel_options& fields) {
      check(jitney_kernel_create(runtime.get(), &fields, &kernel));
    });
    handle_.reset(kernel, jitney_kernel_destroy);
  }

  [[nodiscard]] jitney_kernel* get() const noexcept { return handle_.get(); }

  /// Whether the compile has ended, well or badly.
  [[nodiscard]] bool poll() const {
    int32_t done = 0;
    check(jitney_kernel_poll(get(), &done));
    return done != 0;
  }

  /// Starts the compile now, if it is queued behind others.
  void hurry() const { check(jitney_kernel_hurry(get())); }

  void wait() const { check(jitney_kernel_wait(get())); }

  /// JSON, with the log and the use of registers and shared memory.
  [[nodiscard]] std::string info() const { return detail::text_from(jitney_kernel_info, get()); }

  [[nodiscard]] std::span<const std::byte> cubin() const {
    const void* data = nullptr;
    std::size_t size = 0;
    check(jitney_kernel_cubin(get(), &data, &size));
    return {static_cast<const std::byte*>(data), size};
  }

  /// A Tensor or a `jitney_tensor*` is passed as the address of its first element. Numbers are
  /// converted and pointers are checked, as by jitney_kernel_launch_typed().
  template <class... Args>
  void launch(jitney_launch_options options, jitney_stream stream, const Args&... args) const {
    launch_typed(detail::with_size(options), stream, detail::argument_of(args)...);
  }

  [[nodiscard]] Kernel sibling(const std::string& entry) const {
    jitney_kernel* kernel = nullptr;
    check(jitney_kernel_sibling(get(), entry.c_str(), &kernel));
    return Kernel(std::shared_ptr<jitney_kernel>(kernel, jitney_kernel_destroy));
  }

  [[nodiscard]] Occupancy occupancy(jitney_launch_options options) const {
    options = detail::with_size(options);
    Occupancy result{};
    check(jitney_kernel_occupancy(get(), &options, &result.blocks_per_sm, &result.blocks));
    return result;
  }

  /// The driver's CUkernel.
  [[nodiscard]] CUkern_st* handle() const {
    CUkern_st* kernel = nullptr;
    jitney_device device{};
    check(jitney_kernel_handle(get(), &kernel, &device));
    return kernel;
  }

  [[nodiscard]] Variable variable(const std::string& name) const {
    Variable result{};
    check(jitney_kernel_variable(get(), name.c_str(), &result.address, &result.size));
    return result;
  }

  template <class T>
    requires std::is_trivially_copyable_v<T>
  [[nodiscard]] T read(const std::string& name, jitney_stream stream) const {
    T value{};
    check(jitney_kernel_read(get(), name.c_str(), std::addressof(value), sizeof value, stream));
    return value;
  }

  template <class T>
    requires std::is_trivially_copyable_v<T>
  void write(const std::string& name, const T& value, jitney_stream stream) const {
    check(jitney_kernel_write(get(), name.c_str(), std::addressof(value), sizeof value, stream));
  }

 private:
  friend class KernelFamily;
  friend class TunedFamily;

  explicit Kernel(std::shared_ptr<jitney_kernel> handle) : handle_(std::move(handle)) {}

  template <class... Args>
  void launch_typed(const jitney_launch_options& options, jitney_stream stream,
                    const Args&... args) const {
    const std::array<const void*, sizeof...(Args)> arguments{std::addressof(args)...};
    const std::array<jitney_type, sizeof...(Args)> types{detail::type_of(args)...};
    check(jitney_kernel_launch_typed(get(), &options, arguments.data(), types.data(), types.size(),
                                     stream));
  }

  std::shared_ptr<jitney_kernel> handle_;
};

JITNEY_END_NAMESPACE
