// What mangled symbols tell. They are in every cache entry, so none of this needs a compiler.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <jitney/kernel.h>

namespace jitney::core {

/// One for each of the `sizes`, which are the driver's. Any doubt makes a type unknown.
std::vector<jitney_type> parameter_types(const std::string& symbol,
                                         std::span<const std::size_t> sizes);

/// Whether a compiler could say no more of the kernel's parameters than its symbol does.
bool tells_every_type(const std::string& symbol);

/// A cubin does not mark its constants. So this is false only where the variable's name shows one.
bool may_be_written(const std::string& symbol);

/// The one symbol that is `name`, or that stands for it, as "_ZN2ns5countE" does for "ns::count".
/// Otherwise refuses `argument`, and lists what there is.
std::string symbol_named(std::string_view argument, std::string_view name,
                         const std::vector<std::string>& symbols);

}  // namespace jitney::core
