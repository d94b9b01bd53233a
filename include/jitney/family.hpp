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

/// An integer, a bool or a name. It borrows the name.
struct Value : jitney_value {
  Value(const char* text JITNEY_LIFETIME_BOUND) : jitney_value{0, text != nullptr ? text : ""} {}
  Value(const std::string& text JITNEY_LIFETIME_BOUND) : Value(text.c_str()) {}

  template <std::integral Integer>
  Value(Integer number) : jitney_value{static_cast<int64_t>(number), nullptr} {
    if constexpr (std::same_as<Integer, bool>) {
      name = number ? "true" : "false";
    } else if (std::cmp_greater(+number, INT64_MAX)) {
      throw Error(JITNEY_ERROR_INVALID_ARGUMENT, "KernelFamily: expected values below 2^63");
    }
  }
};
static_assert(sizeof(Value) == sizeof(jitney_value));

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
    return find(std::array<jitney_value, sizeof...(Values)>{Value(values)...});
  }

  [[nodiscard]] Kernel find(std::span<const jitney_value> values) const {
    jitney_kernel* kernel = nullptr;
    check(jitney_family_find(get(), values.data(), values.size(), &kernel));
    return Kernel(std::shared_ptr<jitney_kernel>(handle_, kernel));
  }

 private:
  std::shared_ptr<jitney_family> handle_;
};

JITNEY_END_NAMESPACE
