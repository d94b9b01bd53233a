// Number formats, written from their definitions and sharing no code with the kernels.
#pragma once

#include <cstdint>

namespace jitney::reference {

float float_from_e4m3(uint8_t bits);
/// Nearest-even, saturating at 448. NaN is 0x7F.
uint8_t e4m3_from_float(float value);

float float_from_fp16(uint16_t bits);
float float_from_bf16(uint16_t bits);
/// Truncates.
uint16_t bf16_from_float(float value);
/// Nearest-even. NaN is 0x7FFF.
uint16_t nearest_bf16(float value);

/// The smallest power of two that is not below a positive `value`.
float power_of_two_ceiling(float value);

}  // namespace jitney::reference
