// A kernel's symbol does not tell the types of its parameters if it is extern "C", nor what a
// member typedef or an enum stands for. So a compile also names a *signature* for each entry: a
// function with the same parameters in plain types, whose symbol does. It adds no code.
#pragma once

#include <string>

#include "runtime/compile/program.hpp"

namespace jitney::core {

/// What goes before the source. It leaves the lines' numbers as they were.
std::string signature_declarations(CompilerKind compiler);

/// An expression for the address of the entry's signature.
std::string signature_of(const std::string& entry);

}  // namespace jitney::core
