// How an argument of one type may stand for a parameter of another.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <jitney/kernel.h>

namespace jitney::core {

inline constexpr uint8_t kComplexCode = 5;  // as in DLPack

enum class Fit {
  as_is,      // the kernel reads the bytes as they are meant, or either type is unknown
  converted,  // it needs convert()
  wrong,
};

Fit fit_of(const jitney_type& argument, const jitney_type& parameter);

/// The number as another type, in the low bytes. Nothing if it is out of that type's range,
/// or would lose a fraction. Floating-point types take the nearest value that they have.
std::optional<uint64_t> convert(const void* number, jitney_dtype from, jitney_dtype to);

/// "float32", or "a pointer to int64".
std::string type_text(const jitney_type& type);

std::string number_text(const void* number, jitney_dtype dtype);

}  // namespace jitney::core
