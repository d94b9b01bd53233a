// Families of kernels, for C++. family.h has the details.
#pragma once

#include <concepts>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include <jitney/family.h>
#include <jitney/kernel.hpp>

JITNEY_BEGIN_NAMESPACE

class KernelFamily {
 public:
  /// `options.entry` is a pattern, such as "gemm<{T}, {M}>".
  KernelFamily(const Runtime& runtime, const KernelOptions& options) {
    jitney_family* family = nullptr;
    detail::with_fields(options, [&](const jitney_kernel_options& fields) {
      check(jitney_family_create(runtime.get(), &fields, &family));
    });
    handle_.reset(family, jitney_family_destroy);
  }

  [[nodiscard]] jitney_family* get() const noexcept { return handle_.get(); }

  [[nodiscard]] std::span<const char* const> parameters() const {
    const char* const* names = nullptr;
    std::size_t count = 0;
    check(jitney_family_parameters(get(), &names, &count));
    return {names, count};
  }

  /// The kernel for integers, bools and names, as in `family("float", 128)`. It may outlive the
  /// family.
  template <class... Values>
  Kernel operator()(const Values&... values) const {
    return find(std::array<jitney_value, sizeof...(Values)>{value_of(values)...});
  }

  [[nodiscard]] Kernel find(std::span<const jitney_value> values) const {
    jitney_kernel* kernel = nullptr;
    check(jitney_family_find(get(), values.data(), values.size(), &kernel));
    return Kernel(std::shared_ptr<jitney_kernel>(handle_, kernel));
  }

 private:
  static jitney_value value_of(const char* name) { return {.name = name != nullptr ? name : ""}; }
  static jitney_value value_of(const std::string& name) { return {.name = name.c_str()}; }

  template <std::integral Integer>
  static jitney_value value_of(Integer value) {
    if constexpr (std::same_as<Integer, bool>) {
      return {.name = value ? "true" : "false"};
    } else if (std::cmp_greater(+value, INT64_MAX)) {
      throw Error(JITNEY_ERROR_INVALID_ARGUMENT, "KernelFamily: expected values below 2^63");
    }
    return {.integer = static_cast<int64_t>(value)};
  }

  std::shared_ptr<jitney_family> handle_;
};

JITNEY_END_NAMESPACE
