// What reaches the driver from a launch, on the fake driver and with real cubins.
#include <bit>
#include <cmath>
#include <cstring>

#include <jitney/family.hpp>
#include <jitney/tensor_map.hpp>

#include "runtime/cache/entry.hpp"
#include "runtime/cuda/resources.hpp"
#include "runtime/jit/conversion.hpp"
#include "runtime/jit/symbols.hpp"
#include "runtime/os/file.hpp"
#include "tests/support/cache_fixture.hpp"
#include "tests/support/fake_driver.hpp"

struct __half {
  uint16_t bits;
};  // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)

namespace jitney::testing {
namespace {

namespace cuda = core::cuda;

// Only the names matter, and the toolkit's headers are slow.
constexpr const char* kTypesCode = R"(
  struct __half { short bits; };
  struct __nv_bfloat16 { short bits; };
  struct Pair { int a, b; };
  __global__ void numbers(float, int, __half, __nv_bfloat16, bool, unsigned long, double) {}
  __global__ void pointers(const float*, int*, __half*, void*, Pair) {}
  __global__ void narrow(bool*, signed char*, char*, unsigned char*) {}
  extern "C" __global__ void plain(float) {})";

constexpr const char* kHiddenTypesCode = R"(
  enum class Mode : short {};
  struct Traits { using Element = float; };
  template <int... N> struct Long { int _[2]; };
  template <int N, int... M> struct Make : Make<N - 1, N, M...> {};
  template <int... M> struct Make<100, M...> { using Type = Long<M..., M..., M...>; };
  template <class T>
  __global__ void member(typename T::Element, const typename T::Element*, Mode) {}
  __global__ void long_name(float, Make<170>::Type) {}
  extern "C" __global__ void plain(float, const float (*)[4], Mode) {})";

constexpr const char* kVariablesCode = R"(
  __constant__ float table[4];
  namespace ns { __device__ long count; namespace { __device__ int hidden; } }
  template <int N> __global__ void add() { ns::count += N * table[0] + ns::hidden++; }
  extern "C" __global__ void reset() { ns::count = 0; })";

class Launches : public CacheTest {
 protected:
  static void SetUpTestSuite() { fake::install({{.max_cluster_blocks = 16}, {.capability = 80}}); }
  void TearDown() override { fake::on_kernel(nullptr); }

  /// The value that the kernel gets as its parameter at `position`.
  template <class T>
  static T received(std::size_t position, const Kernel& kernel, const auto&... arguments) {
    T value{};
    fake::on_kernel([&](const fake::KernelLaunch& launch) {
      std::memcpy(&value, launch.arguments[position], sizeof value);
    });
    kernel.launch(kOneBlock, nullptr, arguments...);
    fake::on_kernel(nullptr);
    return value;
  }

  Kernel converting(const char* entry, jitney_runtime_options options = {}) {
    return {open(options), {.code = kTypesCode, .entry = entry}};
  }

  /// Leaves the cache as release 0.2 would have written it.
  void forget_signatures() {
    for (const std::string& path : cache_files()) {
      core::Entry entry = *core::parse_entry(contents_of(path));
      entry.later_fields.clear();
      core::write_atomically(path, core::serialize(entry));
    }
  }

  static Tensor tensor_of(jitney_dtype dtype) { return {nullptr, gpu(), dtype, {0}}; }

  static constexpr jitney_launch_options kOneBlock{.grid = {1}, .block = {32}};
};

std::vector<std::string> types_in(const std::string& symbol, const std::vector<size_t>& sizes) {
  std::vector<std::string> texts;
  for (const jitney_type& type : core::parameter_types(symbol, sizes)) {
    texts.push_back(type.kind == JITNEY_TYPE_UNKNOWN ? "?" : core::type_text(type));
    if (type.kind == JITNEY_TYPE_CONST_POINTER) texts.back() += ", const";
  }
  return texts;
}

TEST(Symbols, GiveOnlyTheTypesThatAreCertain) {
  // k<float, 3, true>(T*, const __half*, __nv_bfloat16, P, Tr<T>::type, const volatile int*,
  //                   float (*)(int, int), T, enable_if_t<(N > 2), int>, const void* const*)
  EXPECT_THAT(
      types_in("_Z1kIfLi3ELb1EEvPT_PK6__half13__nv_bfloat161PN2TrIS0_E4typeEPVKiPFfiiES0_N4"
               "cuda3std3__49enable_ifIXgtT0_Li2EEiE4typeEPKPKv",
               {8, 8, 2, 4, 4, 8, 8, 4, 4, 8}),
      ElementsAre("a pointer to float32", "a pointer to float16, const", "bfloat16", "?", "?",
                  "a pointer to int32, const", "?", "float32", "?", "a pointer, const"));
  EXPECT_THAT(types_in("_ZN12_GLOBAL__N_11kE1AIifEd", {1, 8}), ElementsAre("?", "float64"));
  EXPECT_THAT(types_in("_Z1kIJfiEEvDpT_", {4, 4}), ElementsAre("float32", "int32"));
  EXPECT_THAT(types_in("_Z1k6__half", {4}), ElementsAre("?"));  // the user's own, by its size
  EXPECT_THAT(types_in("_Z1kff", {4}), ElementsAre("?"));
  EXPECT_THAT(types_in("FvfE", {4}), ElementsAre("?"));  // would demangle as a function's type
  EXPECT_THAT(types_in("_Z", {4}), ElementsAre("?"));
  EXPECT_THAT(types_in("_Z1kv", {}), IsEmpty());
}

TEST(Conversion, EveryHalfValueIsKeptAndTiesGoToTheEvenOne) {
  constexpr jitney_dtype kFloat64{JITNEY_DTYPE_FLOAT, 64, 1};
  for (const auto& [half, infinity] : {std::pair{kFloat16, 0x7c00U}, {kBFloat16, 0x7f80U}}) {
    const auto widened = [&, from = half](unsigned bits) {
      return std::bit_cast<double>(*core::convert(&bits, from, kFloat64));
    };
    const auto narrowed = [&, to = half](double value) {
      return core::convert(&value, kFloat64, to).value_or(0xBAD00);
    };
    for (unsigned bits = 0; bits + 1 < infinity; bits += bits < 3000 ? 1 : 7) {
      const double tie = (widened(bits) + widened(bits + 1)) / 2;
      ASSERT_EQ(narrowed(-widened(bits)), bits | 0x8000);
      ASSERT_EQ(narrowed(tie), bits + bits % 2);
      ASSERT_EQ(narrowed(std::nextafter(tie, INFINITY)), bits + 1);
    }
    EXPECT_EQ(widened(infinity - 1), half.code == JITNEY_DTYPE_FLOAT ? 65504 : 0x1.fep127);
    EXPECT_EQ(widened(1), half.code == JITNEY_DTYPE_FLOAT ? 0x1p-24 : 0x1p-133);
    EXPECT_EQ(narrowed(INFINITY), infinity);
    EXPECT_TRUE(std::isnan(widened(narrowed(NAN))));
  }
}

TEST_F(Launches, NumbersAreConvertedEvenWithNoCompiler) {
  converting("numbers").wait();
  const Kernel kernel = converting("numbers", {.nvrtc_path = "none"});
  const auto with = [&]<class T>(std::size_t position, T /*kind*/) {
    return received<T>(position, kernel, 3, -2.0, 1.5F, -2, 1, UINT64_MAX, 0.25F);
  };
  EXPECT_EQ(with(0, float{}), 3);
  EXPECT_EQ(with(1, int{}), -2);
  EXPECT_EQ(with(2, uint16_t{}), 0x3e00);
  EXPECT_EQ(with(3, uint16_t{}), 0xc000);
  EXPECT_EQ(with(4, uint8_t{}), 1);
  EXPECT_EQ(with(5, uint64_t{}), UINT64_MAX);
  EXPECT_EQ(with(6, double{}), 0.25);

  enum class Level : int8_t { high = 7 };
  EXPECT_EQ(received<float>(0, kernel, Level::high, 0, 0, 0, 0, 0, 0), 7);

  const auto launch = [&](auto... values) { kernel.launch(kOneBlock, nullptr, values...); };
  launch(INFINITY, INT64_C(-2147483648), 65519, 0, true, 0, 0);
  EXPECT_REFUSED("arguments[0]: expected a value that float32 holds",
                 launch(1e39, 0, 0, 0, 0, 0, 0));
  EXPECT_REFUSED("int32 holds, as numbers takes, got 2.5", launch(0, 2.5, 0, 0, 0, 0, 0));
  EXPECT_REFUSED("got 2147483648", launch(0, 1U << 31, 0, 0, 0, 0, 0));
  EXPECT_REFUSED("got nan", launch(0, NAN, 0, 0, 0, 0, 0));
  EXPECT_REFUSED("float16 holds", launch(0, 0, 65520, 0, 0, 0, 0));
  EXPECT_REFUSED("expected float16", launch(0, 0, uint16_t{0x3e00}, 0, 0, 0, 0));
  EXPECT_REFUSED("bool holds", launch(0, 0, 0, 0, 2, 0, 0));
  EXPECT_REFUSED("uint64 holds", launch(0, 0, 0, 0, 0, -1, 0));
  EXPECT_REFUSED("expected float64, as numbers takes, got a pointer",
                 launch(0, 0, 0, 0, 0, 0, nullptr));
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(Launches, PointersToOtherElementsAreRefused) {
  const Kernel kernel = converting("pointers");
  const auto launch = [&](const auto& floats, const auto& ints, const auto& halves) {
    kernel.launch(kOneBlock, nullptr, floats, ints, halves, tensor_of(kInt16), std::array{1, 2});
  };
  launch(tensor_of(kFloat32), static_cast<unsigned*>(nullptr), tensor_of(kFloat16));
  launch(tensor_of({5, 64, 1}), nullptr, nullptr);  // complex64
  launch(tensor_of(kUInt8), uintptr_t{16}, static_cast<uint16_t*>(nullptr));
  EXPECT_REFUSED("expected a pointer to float32, as pointers takes, got a pointer to bfloat16",
                 launch(tensor_of(kBFloat16), nullptr, nullptr));
  EXPECT_REFUSED("got a pointer to int32", launch(tensor_of(kInt32), nullptr, nullptr));
  EXPECT_REFUSED("got a pointer to int64",
                 launch(nullptr, static_cast<int64_t*>(nullptr), nullptr));
  EXPECT_REFUSED("arguments[2]: expected", launch(nullptr, nullptr, tensor_of(kBFloat16)));
  EXPECT_REFUSED("got float64", launch(1.0, nullptr, nullptr));
}

TEST_F(Launches, OnlyCharAndUnsignedCharAreBytes) {
  const Kernel kernel = converting("narrow");
  const auto launch = [&](const auto&... values) { kernel.launch(kOneBlock, nullptr, values...); };
  const Tensor floats = tensor_of(kFloat32);
  launch(static_cast<bool*>(nullptr), static_cast<int8_t*>(nullptr), floats, floats);
  EXPECT_REFUSED("expected a pointer to bool", launch(floats, nullptr, nullptr, nullptr));
  EXPECT_REFUSED("expected a pointer to int8", launch(nullptr, floats, nullptr, nullptr));
}

TEST_F(Launches, CudasOwnTypesAndViewsOfTensorsAreKnown) {
  EXPECT_EQ(received<float>(0, converting("numbers"), __half{0x3e00}, 0, 0, 0, 0, 0, 0), 1.5F);
  const Kernel kernel = converting("pointers");
  const auto first = [&](auto value) {
    return received<void*>(0, kernel, value, nullptr, nullptr, nullptr, std::array{1, 2});
  };
  EXPECT_REFUSED("got a pointer to bfloat16", first(static_cast<__nv_bfloat16*>(nullptr)));
  EXPECT_REFUSED("got a pointer to float8_e5m2", first(static_cast<__nv_fp8_e5m2*>(nullptr)));
  std::array<float, 2> memory{};
  jitney_tensor view{.data = memory.data(), .dtype = kFloat32, .byte_offset = sizeof(float)};
  EXPECT_EQ(first(&view), &memory[1]);
  EXPECT_REFUSED("got a pointer to int64", first(tensor_of(kInt64).get()));
}

TEST_F(Launches, SiblingsFamiliesAndCubinsConvertToo) {
  const Kernel lone(open(), {.code = kTypesCode, .entry = "plain", .siblings = {"numbers"}});
  const Kernel given(open(), {.entry = "numbers", .cubin = lone.cubin()});
  const KernelFamily family(open(), {.code = kTypesCode, .entry = "numbers"});
  for (const Kernel& kernel : {lone.sibling("numbers"), given, family()}) {
    EXPECT_EQ(received<float>(0, kernel, 3, 0, 0, 0, 0, 0, 0), 3);
  }
}

TEST_F(Launches, TheCompilerTellsTheTypesThatASymbolHides) {
  for (const char* compiler : {"nvrtc", "nvcc"}) {
    SCOPED_TRACE(compiler);
    const KernelOptions options{.code = kHiddenTypesCode,
                                .entry = "plain",
                                .compiler = compiler,
                                .siblings = {"member<Traits>", "long_name"}};
    const Kernel compiled(open(), options);
    if (jitney_kernel_wait(compiled.get()) == JITNEY_ERROR_NOT_CACHED) GTEST_SKIP() << "no nvcc";
    EXPECT_EQ(fresh_status(options), "cached");
    const Kernel stored(open({.strict = JITNEY_SWITCH_ON}), options);
    for (const Kernel& kernel : {compiled, stored, stored.sibling("member<Traits>")}) {
      EXPECT_EQ(received<float>(0, kernel, 3, tensor_of(kFloat32), 1), 3);
      EXPECT_EQ(received<int16_t>(2, kernel, 3, nullptr, -2), -2);
      EXPECT_REFUSED("got a pointer to bfloat16",
                     kernel.launch(kOneBlock, nullptr, 3, tensor_of(kBFloat16), 1));
    }
    EXPECT_EQ(received<float>(0, stored.sibling("long_name"), 3, std::array{1, 2}), 3);
  }
}

TEST_F(Launches, AnEntryThatLacksTypesIsRemadeOrElseCheckedBySize) {
  const KernelOptions plain{.code = kTypesCode, .entry = "plain"};
  const KernelOptions member{.code = kHiddenTypesCode, .entry = "member<Traits>"};
  const auto statuses = [&] {
    return std::vector{fresh_status(plain), fresh_status(member), fresh_status(scale_kernel())};
  };
  statuses();
  const std::string bundle = scratch.path("typed.bundle");
  open().cache_command("export", bundle);
  forget_signatures();

  const Kernel old = converting("plain", {.nvrtc_path = "none"});
  EXPECT_EQ(received<float>(0, old, 3.0F), 3);
  EXPECT_REFUSED("expected the 4 bytes", old.launch(kOneBlock, nullptr, 3.0));

  EXPECT_THAT(statuses(), ElementsAre("compiled", "compiled", "cached"));
  EXPECT_THAT(statuses(), ElementsAre("cached", "cached", "cached"));
  forget_signatures();
  open().cache_command("import", bundle);
  EXPECT_EQ(received<float>(0, converting("plain", {.nvrtc_path = "none"}), 3), 3);
}

TEST_F(Launches, EqualKernelsHaveTheirOwnVariables) {
  const Runtime runtime = open();
  const KernelOptions options{.code = kVariablesCode, .entry = "add<1>"};
  const Kernel first(runtime, options);
  const KernelOptions given{.entry = "add<1>", .cubin = first.cubin()};
  const std::array kernels{first, Kernel(runtime, options), Kernel(runtime, given),
                           Kernel(runtime, given), KernelFamily(runtime, options)()};
  EXPECT_NE(kernels[0].handle(), kernels[1].handle());
  for (int64_t i = 0; i < std::ssize(kernels); ++i) kernels[i].write("ns::count", i, nullptr);
  for (int64_t i = 0; i < std::ssize(kernels); ++i) {
    EXPECT_EQ(kernels[i].read<int64_t>("ns::count", nullptr), i);
  }
}

TEST_F(Launches, CodeThatUsesNoVariableIsLoadedOnce) {
  const KernelOptions options{.code = R"(
    constexpr int kRows = 4;
    __device__ int idle;
    __global__ void k(float x) { printf("%f", sinf(x) * kRows); })",
                              .entry = "k"};
  const Kernel first(open(), options);
  first.write("idle", 1, nullptr);
  const Kernel second(open(), options);
  second.write("idle", 2, nullptr);
  EXPECT_EQ(first.handle(), second.handle());
  EXPECT_EQ(first.read<int>("idle", nullptr), 1);
}

TEST(Symbols, ShowSomeVariablesToBeConstants) {
  EXPECT_FALSE(core::may_be_written("_ZN1AIiE5valueE"));      // A<int>::value
  EXPECT_TRUE(core::may_be_written("_ZZN1AIiE1fEvE5calls"));  // A<int>::f()::calls
}

TEST_F(Launches, SiblingsShareTheirVariablesAndLoneKernelsDoNot) {
  const Runtime runtime = open();
  const Kernel add(runtime, {.code = kVariablesCode, .entry = "add<1>", .siblings = {"add<2>"}});
  const Kernel twice = add.sibling("add<2>");
  EXPECT_EQ(parsed(twice.info())["symbol"].text(), "_Z3addILi2EEvv");
  EXPECT_NE(twice.handle(), add.handle());
  EXPECT_EQ(twice.sibling("add<1>").handle(), add.handle());
  EXPECT_REFUSED("(add<1>; add<2>), got \"reset\"", add.sibling("reset"));

  add.write("ns::count", int64_t{7}, nullptr);
  EXPECT_EQ(twice.read<int64_t>("ns :: count", nullptr), 7);
  const Kernel lone(runtime, {.code = kVariablesCode, .entry = "add<2>"});
  EXPECT_EQ(lone.read<int64_t>("ns::count", nullptr), 0);

  EXPECT_EQ(add.variable("table").size, 16);
  EXPECT_EQ(add.variable("ns::hidden").size, 4);
  EXPECT_REFUSED("(table, ns::count, ns::hidden), got \"count\"", add.variable("count"));
  EXPECT_REFUSED("expected the variable's 16 bytes, got 4", add.write("table", 1.0F, nullptr));
  const cuda::ContextScope context(cuda::device(0));
  const cuda::Stream stream = cuda::make_stream();
  cuda::capture(stream.get(), [&] {
    EXPECT_REFUSED("not capturing", add.write("ns::count", int64_t{1}, stream.get()));
  });
}

TEST_F(Launches, ACubinFromElsewhereNeedsNoCompilerAndIsCheckedFirst) {
  const Kernel built(open(), {.code = kVariablesCode, .entry = "add<1>"});
  const std::span<const std::byte> cubin = built.cubin();
  const Runtime runtime = open({.cache_dir = "none", .nvrtc_path = "none"});
  const Kernel given(runtime, {.entry = "add< 1 >", .siblings = {"reset"}, .cubin = cubin});
  std::vector<std::string> launched;
  fake::on_kernel([&](const fake::KernelLaunch& launch) { launched.emplace_back(launch.symbol); });
  given.launch(kOneBlock, nullptr);
  given.sibling("reset").launch(kOneBlock, nullptr);
  Kernel(runtime, {.entry = "_Z3addILi1EEvv", .cubin = cubin}).launch(kOneBlock, nullptr);
  EXPECT_THAT(launched, ElementsAre("_Z3addILi1EEvv", "reset", "_Z3addILi1EEvv"));
  EXPECT_EQ(parsed(given.info())["status"].text(), "given");

  EXPECT_REFUSED("(reset, add<1>), got \"add\"", Kernel(runtime, {.entry = "add", .cubin = cubin}));
  EXPECT_REFUSED("cubin: expected only",
                 Kernel(runtime, {.entry = "reset", .arch = "90", .cubin = cubin}));
  for (std::size_t size = 0; size < cubin.size(); size += 61) {
    EXPECT_REFUSED("cubin: expected",
                   Kernel(runtime, {.entry = "reset", .cubin = cubin.first(size)}));
  }
}

TEST_F(Launches, ClustersGrowToWhatTheGpuHasRoomFor) {
  const Kernel kernel(open(), scale_kernel());
  unsigned cluster = 0;
  fake::on_kernel([&](const fake::KernelLaunch& launch) { cluster = launch.shape.cluster.x; });
  kernel.launch({.grid = {32}, .cluster = {16}}, nullptr, nullptr);
  EXPECT_EQ(cluster, 16);
  EXPECT_REFUSED("at most 16 blocks",
                 kernel.launch({.grid = {32}, .cluster = {32}}, nullptr, nullptr));

  EXPECT_EQ(kernel.occupancy({.block = {16, 16}}).blocks_per_sm, 8);
  EXPECT_EQ(kernel.occupancy({.block = {1024}}).blocks, 2 * 132);
  EXPECT_EQ(kernel.occupancy({.block = {1024}, .cluster = {16}}).blocks, 2 * 128);
  EXPECT_REFUSED("block: expected", kernel.occupancy({.block = {2048}}));
}

TEST_F(Launches, ATensorMapCountsItsAxesFromTheInnermost) {
  static_assert(alignof(jitney_tensor_map) == 128 && sizeof(jitney_tensor_map) == 128);
  alignas(16) std::array<char, 32> memory{};
  const auto map = std::bit_cast<fake::TensorMap>(
      tensor_map(Tensor(memory.data(), gpu(), kBFloat16, {1, 7, 100}, {3, 104, 1}),
                 {.box = {1, 4, 64}, .swizzle_bytes = 128, .l2_promotion_bytes = 128}));
  EXPECT_EQ(map.address, memory.data());
  EXPECT_THAT(map.sizes, ElementsAre(100, 7, 1, 0, 0));
  EXPECT_THAT(map.stride_bytes, ElementsAre(208, 16, 0, 0));
  EXPECT_THAT(map.box, ElementsAre(64, 4, 1, 0, 0));
  EXPECT_EQ(std::tuple(map.type, map.swizzle, map.promotion),
            std::tuple(CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, CU_TENSOR_MAP_SWIZZLE_128B,
                       CU_TENSOR_MAP_L2_PROMOTION_L2_128B));

  const auto matrix = [&](int64_t rows, int64_t columns, int offset = 0, jitney_device on = gpu()) {
    return Tensor(memory.data() + offset, on, kFloat32, {8, 8}, {rows, columns});
  };
  EXPECT_REFUSED("a last axis of stride 1", tensor_map(matrix(1, 8), {{4, 4}}));
  EXPECT_REFUSED("strides that are multiples of 16", tensor_map(matrix(9, 1), {{4, 4}}));
  EXPECT_REFUSED("strides that are multiples of 16", tensor_map(matrix(-8, 1), {{4, 4}}));
  EXPECT_REFUSED("an address that is a multiple", tensor_map(matrix(8, 1, 4), {{4, 4}}));
  EXPECT_REFUSED("a tensor on a GPU", tensor_map(matrix(8, 1, 0, kHost), {{4, 4}}));
  EXPECT_REFUSED("sm_90 or later", tensor_map(matrix(8, 1, 0, gpu(1)), {{4, 4}}));
  EXPECT_REFUSED("tensor's 2 axes, got 1", tensor_map(matrix(8, 1), {{4}}));
  EXPECT_REFUSED("from 1 to 256, got 257", tensor_map(matrix(8, 1), {{257, 4}}));
  EXPECT_REFUSED("multiple of 16 bytes, got 12", tensor_map(matrix(8, 1), {{4, 3}}));
  EXPECT_REFUSED("swizzle's 32 bytes, got 64", tensor_map(matrix(8, 1), {{4, 16}, 32}));
  EXPECT_REFUSED("0, 32, 64 or 128, got 16", tensor_map(matrix(8, 1), {{4, 4}, 16}));
}

}  // namespace
}  // namespace jitney::testing
