#include <gtest/gtest.h>

#include "tests/emulator/emulated_gpu.hpp"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  jitney::emulator::install();
  return RUN_ALL_TESTS();
}
