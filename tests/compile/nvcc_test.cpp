// Files that mix in host code.
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "runtime/base/text.hpp"
#include "tests/compile/sources_fixture.hpp"

namespace jitney::testing {
namespace {

using core::formatted;
using core::KernelSpec;

class NvccInput : public SourcesTest {
 protected:
  KernelSpec with_keys(const std::string& keys) {
    return spec_of(formatted(R"({{"compiler": " NVCC", "arch": 90, {}}})", keys));
  }
};

TEST_F(NvccInput, ThatAShellWouldReadOrTheKeyWouldMissIsRefused) {
  for (const auto& [keys, problem] : std::vector<std::pair<const char*, const char*>>{
           {R"("options": "-O$X")", "options: expected no shell characters"},
           {R"("options": "-O3;true")", "options: expected no shell characters"},
           {R"("include_paths": "a`b`")", "include_paths: expected no shell characters"},
           {R"("options": "-I/$HOME")", "include_paths: expected no shell characters"},
           {R"("options": "-O3 -I/a")", "one option in each string"},
           {R"("options": "-Xcompiler=-I/a")", "host code is not compiled"},
           {R"("options": "-Xptxas=-v,--options-file=/a")", "would not cover"},
           {R"("options": ["-gencode", "arch=compute_90"])", "give the target as arch"},
           {R"("defines": "A=1\n#include \"b\"")", "defines: expected one line"},
           {R"("headers": {"../a.h": ""})", "headers: expected a relative name"}}) {
    const std::string item = formatted(R"("code": "x", "entry": "k", {})", keys);
    EXPECT_THAT(error_of(JITNEY_ERROR_INVALID_ARGUMENT, [&] { obtain(with_keys(item)); }),
                HasSubstr(problem));
  }
  EXPECT_THAT(error_of(JITNEY_ERROR_INVALID_ARGUMENT,
                       [&] { spec_of(R"({"code": "x", "entry": "k", "compiler": "gcc"})"); }),
              HasSubstr("expected nvrtc or nvcc, got \"gcc\""));
}

class Nvcc : public NvccInput {
 protected:
  void SetUp() override {
    const std::string problem = runtime->build_context().compiler.nvcc().problem;
    if (!problem.empty()) GTEST_SKIP() << problem;
  }

  void TearDown() override {
    for (const auto& [name, value] : old_values_) {
      value.empty() ? unsetenv(name.c_str()) : setenv(name.c_str(), value.c_str(), 1);
    }
  }

  /// For the runtime too.
  void set_variable(const std::string& name, const std::string& value) {
    old_values_.emplace(name, core::environment(name.c_str()));
    setenv(name.c_str(), value.c_str(), 1);
    runtime = new_runtime();
  }

  /// A host compiler that has system/ among its own folders.
  void wrap_host_compiler(const std::string& options = "") {
    const std::string path = scratch.write(
        "bin/g++",
        formatted("#!/bin/sh\nexec g++ -isystem {} {} \"$@\"\n", scratch.path("system"), options));
    chmod(path.c_str(), 0755);
    set_variable("NVCC_CCBIN", path);
  }

  void expect_miss(const KernelSpec& spec, int value) {
    const core::Artifact artifact = obtain(spec);
    EXPECT_TRUE(artifact.compiled);
    EXPECT_TRUE(holds(artifact, value));
    EXPECT_FALSE(new_runtime()->build(spec, nullptr)->wait().compiled);
  }

  void expect_not_served(const KernelSpec& spec) {
    const auto strict = new_runtime({.strict = JITNEY_SWITCH_ON});
    error_of(JITNEY_ERROR_NOT_CACHED, [&] { strict->build(spec, nullptr)->wait(); });
  }

 private:
  std::map<std::string, std::string> old_values_;
};

TEST_F(Nvcc, CompilesAModuleThatIsServedWithNoCompiler) {
  for (const char* name : {"NVCC_APPEND_FLAGS", "NVCC_PREPEND_FLAGS", "PTXAS_FLAGS"}) {
    set_variable(name, "--no-such-option");
  }
  define_value("my tree/value.h", kFirst);
  scratch.write("my tree/k.cu",
                "\xEF\xBB\xBF"
                R"(#include <new>
    #include "value.h"
    #include <in/memory.h>
    static_assert(sizeof TEXT == sizeof "$HOME, `true`" && ONE == 1);
    template <int N> __global__ void fill(int* x) { *x = VALUE * N; }
    extern "C" __global__ void plain() {}
    int main() { fill<2><<<1, 1>>>(new int); })");
  const KernelSpec spec = with_keys(R"("source": "my tree/k.cu", "entry": "fill<ONE>",
    "siblings": "plain",
    "defines": ["GLOB=src/*", "SLASH=\\", "TEXT=\"$HOME, `true`\"", "END=a*/"],
    "options": ["-Xptxas -v", "-D", "UNIT"],
    "headers": {"in/memory.h": "#define ONE UNIT"})");
  const core::Artifact artifact = obtain(spec);
  EXPECT_THAT(artifact.symbols(), ElementsAre("_Z4fillILi1EEvPi", "plain"));
  EXPECT_TRUE(holds(artifact, kFirst));
  EXPECT_THAT(artifact.entry.log, HasSubstr("registers"));

  const std::string recording = runtime->build_context().recording.manifest().text();
  const std::string bundle = scratch.path("bundle");
  open().cache_command("export", bundle);
  cache_dir = scratch.path("other cache");
  set_variable("JITNEY_NVCC", "none");
  EXPECT_THAT(error_of(JITNEY_ERROR_NOT_CACHED, [&] { obtain(spec); }),
              HasSubstr("nvcc is turned off"));
  open().cache_command("import", bundle);
  EXPECT_EQ(parsed(open({.nvrtc_path = "none"}).prewarm(recording))["cached"].integer(), 1);
  define_value("my tree/value.h", kSecond);
  expect_not_served(spec);
}

TEST_F(Nvcc, NoticesEachHeaderThatOnlyTheHostCompilerFinds) {
  scratch.write("system/library.h", "#include <its_own.h>");
  define_value("system/its_own.h", kFirst);
  wrap_host_compiler();
  const KernelSpec spec = with_keys(R"("include_paths": "lib", "entry": "k",
    "code": "#include <library.h>\n__global__ void k(int* x) { *x = VALUE; }")");
  expect_miss(spec, kFirst);
  define_value("system/its_own.h", kSecond);
  expect_miss(spec, kSecond);

  define_value("lib/its_own.h", kFirst + 1);  // which hides the system's
  expect_not_served(spec);
  expect_miss(spec, kFirst + 1);
  define_value("lib/its_own.h", 0);
  expect_not_served(spec);
}

TEST_F(Nvcc, FindsNoHeaderInOrAroundItsTemporaryFolder) {
  define_value("tmp/common.h", kSecond);
  define_value("lib/common.h", kFirst);
  scratch.write("lib/a/b/kernel.cu", "__global__ void k(int* x) { *x = VALUE; }");
  set_variable("TMPDIR", scratch.path("tmp"));
  const auto including = [&](const std::string& header) {
    return with_keys(formatted(R"("include_paths": "lib/a/b", "entry": "k",
      "code": "#include \"{}\"\n#include \"kernel.cu\"")",
                               header));
  };
  expect_miss(including("../../common.h"), kFirst);

  const std::string way_out = core::joined(std::vector<std::string>(18, ".."), "/");
  EXPECT_THAT(error_of(JITNEY_ERROR_COMPILE, [&] { obtain(including(way_out + "/common.h")); }),
              HasSubstr("out of its temporary folder"));
}

TEST_F(Nvcc, NoticesAFileThatHidesAHeaderInMemory) {
  scratch.write("k.cu", "#include \"config.h\"\n__global__ void k(int* x) { *x = VALUE; }");
  const KernelSpec spec = with_keys(formatted(
      R"("source": "k.cu", "entry": "k", "headers": {{"config.h": "#define VALUE {}"}})", kFirst));
  expect_miss(spec, kFirst);
  define_value("config.h", kSecond);
  expect_not_served(spec);
}

TEST_F(Nvcc, FindsALibraryBesideAnotherToolkitsHeaders) {
  scratch.write("conda/cuda_runtime_api.h", "#define CUDART_VERSION 12080\n#error not nvcc's\n");
  scratch.write("conda/nv/target", "#error not nvcc's\n");
  const KernelSpec spec = with_keys(R"("include_paths": "conda", "entry": "k",
    "code": "#include <library.h>\n#include <nv/target>\n__global__ void k(int* x) { *x = VALUE; }")");
  define_value("conda/library.h", kFirst);
  expect_miss(spec, kFirst);
  define_value("conda/library.h", kSecond);
  EXPECT_FALSE(runtime->build_context().compiler.find(core::Request(spec, {{90}})));
}

TEST_F(Nvcc, CountsTheHostCompiler) {
  const KernelSpec spec =
      with_keys(R"("code": "__global__ void k(int* x) { *x = VALUE; }", "entry": "k")");
  wrap_host_compiler(formatted("-DVALUE={}", kFirst));
  expect_miss(spec, kFirst);
  wrap_host_compiler(formatted("-DVALUE={}", kSecond));
  EXPECT_FALSE(runtime->build_context().compiler.find(core::Request(spec, {{90}})));
}

TEST_F(Nvcc, StoresNothingOfASourceThatHasChanged) {
  scratch.write("k.cu", "__global__ void k() {}");
  KernelSpec spec = with_keys(R"("source": "k.cu", "entry": "k")");
  spec.read_sources();
  scratch.write("k.cu", "__global__ void k(int) {}");
  EXPECT_TRUE(obtain(spec).outdated);
  EXPECT_THAT(cache_files(), IsEmpty());
}

TEST_F(Nvcc, RefusesAnEntryThatIsNoKernel) {
  const KernelSpec spec = with_keys(R"("code": "__device__ void f() {}", "entry": "f")");
  EXPECT_THAT(error_of(JITNEY_ERROR_COMPILE, [&] { obtain(spec); }),
              HasSubstr("f is not a __global__ function"));
}

TEST_F(Nvcc, OutlivesACtrlCThatTheProgramHandles) {
  Child child([&] {
    setsid();
    std::signal(SIGINT, [](int) {});
    wrap_host_compiler(formatted("$(kill -INT -{})", getpid()));
    return runtime->build_context().compiler.nvcc().problem.empty() ? 0 : 1;
  });
  EXPECT_EQ(child.wait(), 0);
}

TEST_F(Nvcc, EndsWithTheProgramAndLeavesNoFiles) {
  const std::string fifo = scratch.path("fifo");
  ASSERT_EQ(mkfifo(fifo.c_str(), 0600), 0);
  core::make_folders(scratch.path("tmp"));
  for (const bool is_killed : {true, false}) {
    Child child([&]() -> int {
      set_variable("TMPDIR", scratch.path("tmp"));
      wrap_host_compiler(formatted("$(sleep 1000 3>{})", fifo));
      std::thread([&] { runtime->build_context().compiler.nvcc(); }).detach();
      wait_until([&] { return core::is_file(scratch.path("exit")); });
      std::exit(0);
    });
    std::ifstream compiler(fifo);  // which opens when the compiler has begun, and ends with it
    is_killed ? child.send(SIGKILL) : void(scratch.write("exit", ""));
    EXPECT_EQ(child.wait(), is_killed ? 128 + SIGKILL : 0);
    EXPECT_EQ(compiler.get(), EOF);
    wait_until([&] { return core::names_in(scratch.path("tmp")).empty(); });
  }
}

TEST_F(Nvcc, WorksAgainAfterAFullDisk) {
  runtime = new_runtime();
  core::Compiler& compiler = runtime->build_context().compiler;
  {
    const FullDisk full;
    EXPECT_THAT(compiler.nvcc().problem, HasSubstr("does not work"));
  }
  EXPECT_EQ(compiler.nvcc().problem, "");
  const FullDisk full(100'000);
  EXPECT_FAILS(JITNEY_ERROR_IO, "out of disk",
               obtain(with_keys(R"("code": "__global__ void k() {}", "entry": "k")")));
}

TEST_F(Nvcc, IsInTheDoctorsReport) {
  EXPECT_THAT(parsed(open().diagnose())["nvcc"]["host_compiler"].text(), HasSubstr(" version "));
  set_variable("NVCC_CCBIN", scratch.path("absent"));
  EXPECT_THAT(open().diagnose(), HasSubstr("nvcc does not work"));
}

}  // namespace
}  // namespace jitney::testing
