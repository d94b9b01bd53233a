#pragma once

namespace jitney::emulator {

/// Installs the fake driver, with one small sm_90 device that runs the built-in kernels' own source
/// on the CPU. Launching a specialisation that emulated_gpu.cpp does not list fails the test.
void install();

}  // namespace jitney::emulator
