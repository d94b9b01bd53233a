// When two candidates' outputs agree.
#include "runtime/tune/reference.hpp"

#include <cmath>
#include <cstring>

#include <gtest/gtest.h>
#include <jitney/core.hpp>

namespace jitney::testing {
namespace {

using core::Reference;

template <class T>
Reference::Bytes bytes_of(const std::vector<T>& values) {
  Reference::Bytes bytes(values.size() * sizeof(T));
  std::memcpy(bytes.data(), values.data(), bytes.size());
  return bytes;
}

/// "<element>: <first> <second>", or "" if they agree. The output held zeros, or `before`.
template <class T>
std::string difference(jitney_dtype dtype, const std::vector<T>& first,
                       const std::vector<T>& second, double tolerance = 0,
                       std::vector<T> before = {}) {
  before.resize(first.size());
  const auto found = Reference(dtype, tolerance, bytes_of(before), bytes_of(first))
                         .difference_from(bytes_of(second));
  return found ? std::to_string(found->element) + ": " + found->expected + " " + found->found : "";
}

TEST(Agreement, FloatsMayDifferByAShareOfTheirOwnAndOfATypicalMagnitude) {
  EXPECT_EQ(difference<float>(kFloat32, {100, 101, 0}, {100.01, 101, 0.005}), "");
  EXPECT_EQ(difference<float>(kFloat32, {100, 100, 0}, {100, 100, 0.125}), "2: 0 0.125");
  EXPECT_NE(difference<float>(kFloat32, {1e-20, 1e-20}, {1e-20, 2e-20}), "");
  EXPECT_EQ(difference<float>(kFloat32, {2, 1}, {2, 1.125}, 0.1), "");
  EXPECT_NE(difference<double>({JITNEY_DTYPE_FLOAT, 64, 1}, {1}, {1 + 1e-8}), "");
  EXPECT_EQ(difference<float>({5, 64, 1}, {1, 1, 1, 1}, {1.00001, 1, 1, 2}), "1: 1 2");  // complex
}

TEST(Agreement, GarbageThatNoCandidateWritesHidesNothing) {
  EXPECT_EQ(difference<float>(kFloat32, {1e30, 1e30, 1e30, 1}, {1e30, 1e30, 1e30, 2}, 0,
                              {1e30, 1e30, 1e30, 1e30}),
            "3: 1 2");
}

TEST(Agreement, NorDoesAMask) {
  EXPECT_EQ(difference<float>(kFloat32, {-1e9, -1e9, -1e9, 1}, {-1e9, -1e9, -1e9, 2}), "3: 1 2");
}

TEST(Agreement, NanEqualsOnlyNanAndInfinityOnlyItself) {
  EXPECT_EQ(difference<float>(kFloat32, {NAN, INFINITY, 0}, {-NAN, INFINITY, -0.0F}), "");
  EXPECT_EQ(difference<float>(kFloat32, {NAN}, {1}), "0: nan 1");
  EXPECT_EQ(difference<float>(kFloat32, {1}, {NAN}), "0: 1 nan");
  EXPECT_EQ(difference<float>(kFloat32, {INFINITY}, {1}), "0: inf 1");
}

TEST(Agreement, NarrowFloatsMayRoundTheOtherWay) {
  EXPECT_EQ(difference<uint16_t>(kFloat16, {0x3c00, 0x7e00}, {0x3c01, 0xfc01}), "");
  EXPECT_EQ(difference<uint16_t>(kFloat16, {0x3c00}, {0x3c10}), "0: 1 1.015625");
  EXPECT_EQ(difference<uint16_t>(kFloat16, {0x8200}, {0x7c00}), "0: -3.05175781e-05 inf");
  EXPECT_EQ(difference<uint16_t>(kBFloat16, {0x3f80}, {0x3f81}), "");
  EXPECT_EQ(difference<uint16_t>(kBFloat16, {0x3f80}, {0x3f90}), "0: 1 1.125");
  EXPECT_EQ(difference<uint8_t>(kFloat8E4M3FN, {0x38}, {0x39}), "");
  EXPECT_EQ(difference<uint8_t>(kFloat8E4M3FN, {0x7e}, {0x7f}), "0: 448 nan");
  EXPECT_EQ(difference<uint8_t>({12, 8, 1}, {0x3c}, {0x40}), "0: 1 2");
}

TEST(Agreement, IntegersMustBeEqualWhateverTheTolerance) {
  std::vector<int32_t> first(5000, -1000);
  std::vector<int32_t> second = first;
  EXPECT_EQ(difference(kInt32, first, second), "");
  ++second.back();
  EXPECT_EQ(difference(kInt32, first, second, 0.5), "4999: -1000 -999");
}

}  // namespace
}  // namespace jitney::testing
