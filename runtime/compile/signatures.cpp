#include "runtime/compile/signatures.hpp"

#include "runtime/base/format.hpp"

namespace jitney::core {
namespace {

// It is C++11, with names that no define of a user's would have. A class that cannot be a half or
// an FP8 number loses its name, which could make the symbol too long for the demangler. An entry
// that is no function takes the second overload, and so gets no further error.
constexpr const char* kPlainTypes = R"(
struct jitney_Class {};
template <class jitney_T> struct jitney_Box { jitney_T jitney_value; };
template <class jitney_T, bool = __is_enum(jitney_T),
          bool = __is_class(jitney_T) && (__is_empty(jitney_T) || sizeof(jitney_Box<jitney_T>) > 2)>
struct jitney_Plain { using jitney_Type = jitney_T; };
template <class jitney_T>
struct jitney_Plain<jitney_T, true, false> { using jitney_Type = __underlying_type(jitney_T); };
template <class jitney_T>
struct jitney_Plain<jitney_T, false, true> { using jitney_Type = jitney_Class; };
template <class jitney_T, decltype(sizeof(0)) jitney_N>
struct jitney_Plain<jitney_T (*)[jitney_N], false, false> : jitney_Plain<jitney_T*> {};
template <class... jitney_T> __device__ auto jitney_plain(void (*)(jitney_T...))
    -> void (*)(typename jitney_Plain<jitney_T>::jitney_Type...);
__device__ auto jitney_plain(...) -> void (*)();
)";

}  // namespace

// NVRTC names only kernels, and nvcc only what has a body.
std::string signature_declarations(CompilerKind compiler) {
  return formatted("{}template <class... jitney_T> {}\n#line 1\n", kPlainTypes,
                   compiler == CompilerKind::nvrtc
                       ? "__global__ void jitney_signature(jitney_T...);"
                       : "__device__ void jitney_signature(jitney_T...) {}");
}

std::string signature_of(const std::string& entry) {
  return formatted("(decltype(jitney_plain({})))jitney_signature", entry);
}

}  // namespace jitney::core
