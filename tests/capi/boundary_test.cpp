// What every C function does with null pointers and with structs of other releases.
#include "runtime/capi/boundary.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <thread>

#include <jitney/jitney.hpp>

#include "tests/support/cache_fixture.hpp"
#include "tests/support/gpu_test.hpp"

namespace jitney::testing {
namespace {

class Boundary : public GpuTest {
 protected:
  // `call` gets a zeroed struct. That may well be bad input, but no size makes a difference to it.
  template <class Struct>
  static void expect_size_rules(const std::function<jitney_status(const Struct*)>& call) {
    struct Longer {
      Struct known;
      int64_t later;
    };
    const auto outcome = [&](std::size_t size, int64_t later = 0) {
      Longer longer{{}, later};
      longer.known.struct_size = size;
      return call(&longer.known) == JITNEY_OK ? std::string("ok") : jitney_last_error();
    };
    const std::string as_released = outcome(sizeof(Struct));
    EXPECT_THAT(as_released, Not(HasSubstr("struct_size")));
    EXPECT_EQ(outcome(sizeof(Longer)), as_released);
    EXPECT_THAT(outcome(sizeof(Longer), 1), HasSubstr("with a later field set"));
    for (const std::size_t size : {std::size_t{0}, sizeof(Struct*), core::kFirstSize<Struct> - 8,
                                   sizeof(Struct) + 1, ~std::size_t{7}}) {
      EXPECT_THAT(outcome(size), HasSubstr("struct_size: expected the size of the struct"));
    }
  }

  template <class Args>
  void expect_op_rules(jitney_status (*op)(jitney_runtime*, const Args*, jitney_stream)) {
    expect_size_rules<Args>([&](const Args* args) { return op(runtime_, args, stream()); });
    const auto args = detail::with_size(Args{});
    expect_refusals({op(nullptr, &args, stream()), op(runtime_, nullptr, stream())});
  }

  static void expect_refusals(const std::vector<jitney_status>& statuses) {
    EXPECT_THAT(statuses, ::testing::Each(JITNEY_ERROR_INVALID_ARGUMENT));
  }

  static Executor idle_executor(const Runtime& runtime) {
    return {runtime,
            {.inputs = {{"x", kInt32, {kTokens}, pad_with(0)}},
             .max_batch = 2,
             .step = [](const Frame&) {}}};
  }

  jitney_runtime* runtime_ = shared_runtime().get();
};

TEST(Structs, FieldsThatAnOlderReleaseLacksAreZero) {
  const std::array<std::size_t, 3> callers{16, 7, 0xBAD};  // the last word is not its struct's
  std::array<std::size_t, 3> read{};
  core::read_resized_struct(read.data(), callers.data(), {.first = 16, .known = 24, .given = 16},
                            "args");
  EXPECT_THAT(read, ElementsAre(16, 7, 0));
}

TEST_F(Boundary, OpsTakeStructsOfAnyRelease) {
  expect_op_rules(jitney_store_index_k);
  expect_op_rules(jitney_gather_index_k);
  expect_op_rules(jitney_store_mla_fp8);
  expect_op_rules(jitney_hisparse_load);
  expect_op_rules(jitney_hisparse_copy);
  expect_op_rules(jitney_hisparse_transfer);
  expect_op_rules(jitney_hisparse_reset);
  expect_op_rules(jitney_hisparse_invalidate);
}

TEST_F(Boundary, SoDoAllOtherFunctions) {
  const Executor executor = idle_executor(shared_runtime());
  const Kernel kernel(shared_runtime(), {.op = "hisparse_reset"});
  jitney_kernel* no_kernel = nullptr;
  jitney_executor* no_executor = nullptr;
  jitney_buffer* no_buffer = nullptr;
  std::size_t count = 0;
  Vote vote{};
  Choice choice{};

  expect_size_rules<jitney_runtime_options>([](const auto* options) {
    jitney_runtime* runtime = nullptr;
    const jitney_status status = jitney_runtime_create(options, &runtime);
    jitney_runtime_destroy(runtime);
    return status;
  });
  expect_size_rules<jitney_kernel_options>(
      [&](const auto* options) { return jitney_kernel_create(runtime_, options, &no_kernel); });
  expect_size_rules<jitney_launch_options>([&](const auto* options) {
    return jitney_kernel_launch(kernel.get(), options, nullptr, nullptr, 0, stream());
  });
  expect_size_rules<jitney_kernel_options>([&](const auto* options) {
    jitney_family* no_family = nullptr;
    return jitney_family_create(runtime_, options, &no_family);
  });
  expect_size_rules<jitney_tensor_map_args>([](const auto* args) {
    jitney_tensor_map map{};
    return jitney_tensor_map_encode(args, &map);
  });
  expect_size_rules<jitney_ladder_args>(
      [&](const auto* args) { return jitney_ladder(args, nullptr, 0, &count); });
  expect_size_rules<jitney_buffer_args>(
      [&](const auto* args) { return jitney_buffer_acquire(args, &no_buffer); });
  expect_size_rules<jitney_executor_options>(
      [&](const auto* options) { return jitney_executor_create(runtime_, options, &no_executor); });
  expect_size_rules<jitney_adopt_args>(
      [&](const auto* args) { return jitney_executor_adopt(executor.get(), args); });
  expect_size_rules<jitney_step_args>(
      [&](const auto* args) { return jitney_executor_vote(executor.get(), args, &vote); });
  expect_size_rules<jitney_step_args>(
      [&](const auto* args) { return jitney_executor_choose(executor.get(), args, &choice); });
  for (const auto enqueue : {jitney_executor_step, jitney_executor_stage}) {
    expect_size_rules<jitney_step_args>(
        [&](const auto* args) { return enqueue(executor.get(), args, stream(), nullptr); });
  }
}

TEST_F(Boundary, SoDoesTheKvCache) {
  const KvCache owner(shared_runtime(),
                      {.config_json = R"({"index_topk": 8, "kv_lora_rank": 512,
                                          "qk_rope_head_dim": 64, "num_hidden_layers": 1})",
                       .max_requests = 1,
                       .max_length = 1},
                      stream());
  jitney_kv_cache* const cache = owner.get();
  jitney_kv_cache* no_cache = nullptr;
  expect_size_rules<jitney_kv_cache_options>([&](const auto* options) {
    return jitney_kv_cache_create(runtime_, options, stream(), &no_cache);
  });
  expect_size_rules<jitney_kv_tokens>([&](const auto* tokens) {
    return jitney_kv_cache_store_prompt(cache, 0, 0, tokens, stream());
  });
  expect_size_rules<jitney_kv_read_args>(
      [&](const auto* args) { return jitney_kv_cache_read(cache, args, stream()); });
  expect_size_rules<jitney_kv_step_args>(
      [&](const auto* args) { return jitney_kv_step_begin(cache, args, stream()); });
  expect_size_rules<jitney_kv_load_args>(
      [&](const auto* args) { return jitney_kv_step_load(cache, nullptr, args, stream()); });
  expect_size_rules<jitney_kv_attend_args>(
      [&](const auto* args) { return jitney_kv_step_attend(cache, args, stream()); });

  expect_refusals({jitney_kv_cache_sizes(nullptr, nullptr, nullptr),
                   jitney_kv_cache_create(nullptr, nullptr, stream(), nullptr),
                   jitney_kv_cache_admit(cache, 1, 1, stream(), nullptr),
                   jitney_kv_cache_fork(cache, 0, 0, 0, stream(), nullptr),
                   jitney_kv_cache_release(nullptr, 0, stream()),
                   jitney_kv_cache_read(cache, nullptr, stream()),
                   jitney_kv_step_begin(cache, nullptr, stream()),
                   jitney_kv_step_end(nullptr, stream())});
  EXPECT_EQ(owner.status().free_requests, 1);
  EXPECT_EQ(jitney_kv_cache_describe(nullptr), nullptr);
  EXPECT_EQ(jitney_kv_cache_status(nullptr), nullptr);
  jitney_kv_cache_destroy(nullptr);
}

TEST_F(Boundary, SoDoTheStructsInsideAnExecutorsOptions) {
  const auto create = [&](jitney_executor_options options) {
    options.max_batch = 2;
    options = detail::with_size(options);
    jitney_executor* executor = nullptr;
    const jitney_status status = jitney_executor_create(runtime_, &options, &executor);
    jitney_executor_destroy(executor);
    return status;
  };
  expect_size_rules<jitney_decode_preset>(
      [&](const auto* preset) { return create({.decode = preset}); });
  expect_size_rules<jitney_tensor_spec>(
      [&](const auto* spec) { return create({.inputs = spec, .input_count = 1}); });
  expect_size_rules<jitney_tensor_spec>(
      [&](const auto* spec) { return create({.outputs = spec, .output_count = 1}); });
}

TEST_F(Boundary, NullHandlesAreRefused) {
  const auto step = detail::with_size(jitney_step_args{});
  char* text = nullptr;
  int32_t done = 0;
  const auto launch = detail::with_size(jitney_launch_options{});
  jitney_kernel* kernel = nullptr;
  const jitney_type* types = nullptr;
  CUkernel handle = nullptr;
  jitney_device device{};
  void* address = nullptr;
  std::size_t size = 0;
  expect_refusals({jitney_runtime_statistics(nullptr, &text),
                   jitney_runtime_recording(nullptr, &text),
                   jitney_runtime_diagnose(nullptr, &text),
                   jitney_prewarm(nullptr, "{}", nullptr, nullptr, &text),
                   jitney_cache_command(nullptr, "ls", nullptr, &text),
                   jitney_kernel_create(nullptr, nullptr, nullptr),
                   jitney_kernel_poll(nullptr, &done),
                   jitney_kernel_wait(nullptr),
                   jitney_kernel_info(nullptr, &text),
                   jitney_kernel_cubin(nullptr, nullptr, nullptr),
                   jitney_kernel_launch(nullptr, nullptr, nullptr, nullptr, 0, stream()),
                   jitney_kernel_sibling(nullptr, "k", &kernel),
                   jitney_kernel_parameters(nullptr, &types, &size),
                   jitney_kernel_launch_typed(nullptr, &launch, nullptr, nullptr, 0, stream()),
                   jitney_kernel_hurry(nullptr),
                   jitney_kernel_converts(nullptr, nullptr),
                   jitney_kernel_occupancy(nullptr, &launch, &done, &done),
                   jitney_kernel_handle(nullptr, &handle, &device),
                   jitney_kernel_variable(nullptr, "x", &address, &size),
                   jitney_kernel_read(nullptr, "x", &done, sizeof done, stream()),
                   jitney_kernel_write(nullptr, "x", &done, sizeof done, stream()),
                   jitney_family_create(nullptr, nullptr, nullptr),
                   jitney_family_parameters(nullptr, nullptr, &size),
                   jitney_family_find(nullptr, nullptr, 0, &kernel),
                   jitney_tuned_family_create(nullptr, nullptr, nullptr),
                   jitney_tuned_family_problem(nullptr, nullptr, &size),
                   jitney_tuned_family_launch(nullptr, nullptr, stream()),
                   jitney_tuned_family_find(nullptr, nullptr, 0, nullptr),
                   jitney_tuned_family_report(nullptr, nullptr, 0, &text),
                   jitney_cache_export_only(nullptr, "x", nullptr, 0, &text),
                   jitney_tensor_map_encode(nullptr, nullptr),
                   jitney_executor_create(nullptr, nullptr, nullptr),
                   jitney_executor_capture(nullptr, nullptr, 0, stream()),
                   jitney_executor_adopt(nullptr, nullptr),
                   jitney_executor_vote(nullptr, &step, nullptr),
                   jitney_executor_choose(nullptr, &step, nullptr),
                   jitney_executor_step(nullptr, &step, stream(), nullptr),
                   jitney_executor_stage(nullptr, &step, stream(), nullptr),
                   jitney_executor_launch(nullptr, stream()),
                   jitney_executor_fence(nullptr, stream()),
                   jitney_executor_copy_result(nullptr, 0, nullptr, stream()),
                   jitney_executor_statistics(nullptr, &text)});
  EXPECT_EQ(jitney_buffer_view(nullptr, nullptr), nullptr);
  jitney_runtime_destroy(nullptr);
  jitney_kernel_destroy(nullptr);
  jitney_family_destroy(nullptr);
  jitney_tuned_family_destroy(nullptr);
  jitney_executor_destroy(nullptr);
  jitney_buffer_release(nullptr);
  jitney_string_free(nullptr);
}

TEST_F(Boundary, OtherNullPointersAreRefused) {
  const Executor executor = idle_executor(shared_runtime());
  const auto step = detail::with_size(jitney_step_args{});
  const auto ladder = detail::with_size<jitney_ladder_args>({.max = 8});
  const auto no_defines =
      detail::with_size<jitney_kernel_options>({.code = "x", .entry = "k", .define_count = 1});
  jitney_kernel* kernel = nullptr;
  char* text = nullptr;
  std::size_t count = 0;
  expect_refusals({jitney_runtime_create(nullptr, nullptr),
                   jitney_runtime_statistics(runtime_, nullptr),
                   jitney_runtime_recording(runtime_, nullptr),
                   jitney_prewarm(runtime_, nullptr, nullptr, nullptr, &text),
                   jitney_cache_command(runtime_, nullptr, nullptr, &text),
                   jitney_cache_command(runtime_, "export", nullptr, &text),
                   jitney_list_ops(nullptr),
                   jitney_read_model(nullptr, &text),
                   jitney_ladder(nullptr, nullptr, 0, &count),
                   jitney_ladder(&ladder, nullptr, 4, &count),
                   jitney_ladder(&ladder, nullptr, 0, nullptr),
                   jitney_buffer_acquire(nullptr, nullptr),
                   jitney_kernel_create(runtime_, nullptr, &kernel),
                   jitney_kernel_create(runtime_, &no_defines, &kernel),
                   jitney_cache_command(runtime_, "import", nullptr, &text),
                   jitney_executor_capture(executor.get(), nullptr, 1, stream()),
                   jitney_executor_adopt(executor.get(), nullptr),
                   jitney_executor_vote(executor.get(), &step, nullptr),
                   jitney_executor_choose(executor.get(), &step, nullptr),
                   jitney_executor_step(executor.get(), nullptr, stream(), nullptr),
                   jitney_executor_statistics(executor.get(), nullptr)});
}

TEST_F(Boundary, EachThreadHasItsOwnLastError) {
  ASSERT_NE(jitney_list_ops(nullptr), JITNEY_OK);
  const std::string own = jitney_last_error();
  std::thread([] {
    EXPECT_STREQ(jitney_last_error(), "");
    EXPECT_NE(jitney_kernel_wait(nullptr), JITNEY_OK);
  }).join();
  EXPECT_EQ(jitney_last_error(), own);
}

TEST_F(Boundary, HandlesWorkWhicheverOfTheOthersAreGone) {
  std::array order{0, 1, 2};
  do {
    std::optional<Runtime> runtime(std::in_place,
                                   jitney_runtime_options{.cache_dir = shared_cache_dir()});
    std::optional<Kernel> kernel(std::in_place, *runtime, KernelOptions{.op = "hisparse_reset"});
    std::optional<Executor> executor(idle_executor(*runtime));
    for (const int next : order) {
      if (next == 0) runtime.reset();
      if (next == 1) kernel.reset();
      if (next == 2) executor.reset();
      EXPECT_TRUE(!kernel || !kernel->cubin().empty());
      if (!executor) continue;
      executor->capture(stream());
      EXPECT_EQ(executor->step({}, {}, stream()).sequences, 1);
    }
  } while (std::ranges::next_permutation(order).found);
}

}  // namespace
}  // namespace jitney::testing
