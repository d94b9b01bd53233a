// `jitney prewarm`, `cache`, `ops` and `doctor`, from the outside: what they show, and how they
// work. What scripts may rely on is in tests/python/tool.
#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "runtime/base/format.hpp"
#include "runtime/base/text.hpp"
#include "runtime/compile/shared_objects.hpp"
#include "runtime/os/program_run.hpp"
#include "tests/support/cache_fixture.hpp"

namespace jitney::testing {
namespace {

namespace fs = std::filesystem;
using core::formatted;
using core::ProgramRun;
using ::testing::Not;
using Words = std::vector<std::string>;

class Tool : public CacheTest {
 protected:
  Tool() { scratch.write("scale.cu", kScaleCode); }

  ProgramRun start(Words words, Words variables = {}) {
    words.insert(words.begin(), tool);
    variables.push_back("JITNEY_CACHE_DIR=" + cache_dir);
    return ProgramRun(words, variables);
  }

  ProgramRun::Result run(const Words& words, const Words& variables = {}) {
    return start(words, variables).wait();
  }

  Words prewarm_of(const std::string& factors) {
    const std::string manifest = formatted(
        R"({{"kernels": [{{"source": "scale.cu", "entry": "scale<int, {{N}}>", "params": {{"N": {}}}}}]}})",
        factors);
    return {"prewarm", "--arch", "9.0", scratch.write("m.json", manifest), "--json", "-j", "2"};
  }

  Words long_prewarm() {
    Words factors(500);
    for (std::size_t i = 0; i < factors.size(); ++i) factors[i] = std::to_string(i);
    return prewarm_of('[' + core::joined(factors, ",") + ']');
  }

  /// "compiled cached failed".
  static std::string counts(const ProgramRun::Result& result) {
    const JsonNode report = parsed(result.out);
    return formatted("{} {} {}", report["compiled"].integer(), report["cached"].integer(),
                     report["failed"].integer());
  }

  std::string tool = fs::read_symlink("/proc/self/exe").replace_filename("jitney");
};

TEST_F(Tool, PrewarmReportsEachKernelAndGoesOnAfterAFailure) {
  const ProgramRun::Result cold = run(prewarm_of(R"([1, "oops", 2])"));
  EXPECT_EQ(cold.exit_code, 1);
  EXPECT_EQ(counts(cold), "2 0 1");
  EXPECT_THAT(cold.err, AllOf(HasSubstr("compiled scale<int, 2> for sm_90"), HasSubstr("[3/3]"),
                              HasSubstr("\"oops\" is undefined"), Not(HasSubstr("\r"))));
  const JsonNode first = parsed(cold.out)["kernels"].items().at(0);
  EXPECT_EQ(first["source"].text(), scratch.path("scale.cu"));
  EXPECT_EQ(first["entry"].text(), "scale<int, 1>");
  EXPECT_EQ(first["params"].dump(), R"({"N":1})");
  EXPECT_EQ(first["arch"].text(), "sm_90");
  EXPECT_EQ(first["status"].text(), "compiled");

  const ProgramRun::Result warm = run(prewarm_of("[1, 2]"));
  EXPECT_EQ(warm.exit_code, 0);
  EXPECT_EQ(counts(warm), "0 2 0");
  EXPECT_EQ(warm.err, "");
}

TEST_F(Tool, AHitOpensNeitherNvrtcNorTheDriver) {
  const auto libraries_opened = [&] { return run(prewarm_of("1"), {"LD_DEBUG=files"}).err; };
  EXPECT_THAT(libraries_opened(), AllOf(HasSubstr("libnvrtc"), Not(HasSubstr("libcuda.so"))));
  EXPECT_THAT(libraries_opened(), AllOf(Not(HasSubstr("libnvrtc")), Not(HasSubstr("libcuda.so"))));
}

TEST_F(Tool, ADryRunAndStrictModeCompileNothing) {
  Words dry_run = prewarm_of("1");
  EXPECT_THAT(run(dry_run, {"JITNEY_STRICT=1"}).err, HasSubstr("strict mode forbids compiling"));
  dry_run.emplace_back("--dry-run");
  const ProgramRun::Result result = run(dry_run);
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_EQ(result.err, "missing scale<int, 1> for sm_90\n");
  EXPECT_THAT(cache_files(""), IsEmpty());
}

TEST_F(Tool, ACompilerThatDiesCostsOneKernel) {
  ProgramRun prewarm = start(long_prewarm());
  wait_until([&] { return !prewarm.err_so_far().empty(); });
  const std::string list = formatted("/proc/{0}/task/{0}/children", prewarm.pid());
  if (!fs::exists(list)) GTEST_SKIP() << "this kernel does not list a process's children";
  kill(std::stoi(contents_of(list)), SIGKILL);
  wait_until([&] {
    const std::string err = prewarm.err_so_far();
    return err.find("] compiled", err.find("the compiler crashed")) != std::string::npos;
  });
  kill(prewarm.pid(), SIGINT);
  EXPECT_EQ(parsed(prewarm.wait().out)["failed"].integer(), 1);
}

TEST_F(Tool, PrewarmSaysWhatTheCapEvicted) {
  Words words = prewarm_of("[1, 2, 3]");
  words.back() = "1";  // job, so that the last kernel is the one to stay
  const ProgramRun::Result result = run(words, {"JITNEY_CACHE_MAX_SIZE=1K"});
  EXPECT_EQ(counts(result), "1 0 2");
  EXPECT_THAT(result.err, HasSubstr("jitney: 2 of the kernels were evicted"));
}

TEST_F(Tool, ATerminalGetsABar) {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
  if (terminal < 0 || grantpt(terminal) != 0 || unlockpt(terminal) != 0)
    GTEST_SKIP() << "no terminal";
  Words words{"sh", "-c", R"(exec "$@" 2>"$0")", ptsname(terminal), tool};
  for (const std::string& word : prewarm_of("[1, 2]")) words.push_back(word);
  const core::File keeps_it_open = core::File::open(ptsname(terminal), O_RDWR | O_NOCTTY);
  EXPECT_EQ(ProgramRun(words, {"TERM=xterm", "JITNEY_CACHE_DIR=" + cache_dir}).wait().exit_code, 0);
  std::string shown;
  wait_until([&] {
    for (char c = 0; read(terminal, &c, 1) == 1;) shown += c;
    return shown.find("2/2") != std::string::npos;
  });
  close(terminal);
  EXPECT_THAT(shown, AllOf(HasSubstr("[############            ] 1/2"), Not(HasSubstr("\n"))));
}

TEST_F(Tool, ACachesPathNeedNotBeUtf8) {
  cache_dir = scratch.path("gr\366\337e");
  EXPECT_EQ(counts(run(prewarm_of("1"))), "1 0 0");
}

TEST_F(Tool, ACacheIsShippedCheckedAndPruned) {
  const Words prewarm = prewarm_of("[1, 2]");
  run(prewarm);
  EXPECT_THAT(run({"cache", "export", scratch.path("bundle")}).out,
              HasSubstr("exported 2 entries"));
  cache_dir = scratch.path("elsewhere");
  EXPECT_EQ(run({"cache", "import", scratch.path("bundle")}).exit_code, 0);
  EXPECT_EQ(counts(run(prewarm, {"JITNEY_STRICT=1", "JITNEY_NVRTC=none"})), "0 2 0");
  EXPECT_THAT(run({"cache", "ls"}).out, AllOf(HasSubstr("scale<int, 1>\nsm_90"), HasSubstr("KiB")));
  EXPECT_THAT(run({"cache", "stats"}).out, HasSubstr(cache_dir + ": 2 entries"));

  fs::resize_file(cache_files()[0], 100);
  EXPECT_THAT(run({"cache", "ls"}).out, HasSubstr("(damaged)"));
  EXPECT_EQ(run({"cache", "verify"}).exit_code, 1);
  EXPECT_EQ(run({"cache", "verify"}).exit_code, 0);
  EXPECT_THAT(run({"cache", "prune", "--max-size", "0"}).out, HasSubstr("removed 1 entries"));
  fs::resize_file(scratch.path("bundle"), fs::file_size(scratch.path("bundle")) - 1);
  EXPECT_EQ(run({"cache", "import", scratch.path("bundle")}).exit_code, 1);
  EXPECT_THAT(cache_files(), SizeIs(1));
}

TEST_F(Tool, TheDemoRefusesAModelThatItCannotServe) {
  for (const auto& [config, cause] :
       {std::pair{R"({"index_topk": 8, "kv_lora_rank": 512, "qk_rope_head_dim": 0})", "RoPE"},
        {R"({"index_topk": 8, "head_dim": 512, "compress_ratios": [0, 128]})", "no layer"},
        {R"({"head_dim": 128, "sparse_attention_config": {"sparse_topk_blocks": 2,
             "sparse_block_size": 4, "sparse_attention_freq": [1]}})",
         "not blocks"}}) {
    const ProgramRun::Result result =
        run({"demo", "--model", scratch.write("config.json", config)});
    EXPECT_EQ(result.exit_code, 2);
    EXPECT_THAT(result.err, HasSubstr(cause));
  }
}

TEST_F(Tool, OpsListsWhatManifestsTake) {
  EXPECT_THAT(run({"ops"}).out, AllOf(HasSubstr("hisparse_load"), HasSubstr("bf16, fp16 or fp32")));
  EXPECT_EQ(parsed(run({"ops", "--json"}).out).dump(), parsed(list_ops()).dump());
}

TEST_F(Tool, DoctorSaysWhatIsInUseAndWhatToDo) {
  const ProgramRun::Result healthy = run({"doctor"}, {"CUDA_VISIBLE_DEVICES="});
  EXPECT_EQ(healthy.exit_code, 0) << healthy.out;
  EXPECT_THAT(healthy.out,
              AllOf(HasSubstr("libnvrtc.so"), HasSubstr(cache_dir), HasSubstr("--arch")));
  for (const auto& [variable, remedy] :
       {std::pair<std::string, const char*>{"JITNEY_NVRTC=/absent", "pip install"},
        {"JITNEY_NVRTC=" + tool, "pip install"},
        {"JITNEY_CACHE_DIR=" + scratch.path("scale.cu/cache"), "cannot be written"},
        {"JITNEY_CACHE_LAYERS=/absent", "Mount it"},
        {"JITNEY_STRICT=1", "jitney prewarm"}}) {
    const ProgramRun::Result result = run({"doctor"}, {variable});
    EXPECT_EQ(result.exit_code, 1) << variable;
    EXPECT_THAT(result.out, HasSubstr(remedy));
  }
}

// The copy has another build id, and like a wheel it is off the loader's path.
TEST_F(Tool, TheKeyFollowsTheNvrtcThatIsReallyUsed) {
  const JsonNode nvrtc = parsed(open().diagnose())["nvrtc"];
  const fs::path original = fs::canonical(nvrtc["path"].text());
  const std::string id = core::build_id(original);
  std::string bytes = contents_of(original);
  ASSERT_NE(bytes.find(id), std::string::npos);
  bytes[bytes.find(id)] ^= 1;
  const std::string copy = scratch.write("wheel/lib/" + original.filename().string(), bytes);
  const std::string builtins = "libnvrtc-builtins.so." + nvrtc["version"].text();
  fs::copy_file(original.parent_path() / builtins, scratch.path("wheel/lib/" + builtins));

  const Words prewarm = prewarm_of("1");
  EXPECT_EQ(counts(run(prewarm)), "1 0 0");
  const ProgramRun::Result named = run(prewarm, {"JITNEY_NVRTC=" + copy, "LD_DEBUG=files"});
  EXPECT_EQ(counts(named), "1 0 0");
  EXPECT_THAT(named.err, HasSubstr("calling init: " + scratch.path("wheel/lib/" + builtins)));
  EXPECT_THAT(cache_files(), SizeIs(2));

  // As when PyTorch has loaded it.
  const Words preloaded{"JITNEY_NVRTC=", "LD_PRELOAD=" + copy};
  EXPECT_EQ(counts(run(prewarm_of("2"), preloaded)), "1 0 0");
  EXPECT_EQ(counts(run(prewarm, {"JITNEY_NVRTC=" + copy})), "0 1 0");
  EXPECT_EQ(counts(run(prewarm)), "1 0 0");
}

}  // namespace
}  // namespace jitney::testing
