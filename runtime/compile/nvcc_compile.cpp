// A compile through nvcc. It goes by way of PTX, which tells the entries' mangled names.
#include <algorithm>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/compile/nvcc.hpp"
#include "runtime/compile/options.hpp"
#include "runtime/compile/signatures.hpp"
#include "runtime/cuda/cubin.hpp"
#include "runtime/os/process.hpp"
#include "runtime/os/stopwatch.hpp"
#include "runtime/os/temporary_folder.hpp"

namespace jitney::core {
namespace {

using Texts = std::vector<std::string>;

constexpr std::size_t kMaxOutputBytes = 1 << 30;

// An #include "../../a.h" starts from the generated files. They lie this deep in the temporary
// folder, so that it finds nothing there and goes on to the include paths.
constexpr const char* kWorkFolder = "_/_/_/_/_/_/_/_/_/_/_/_/_/_/_/_/";

bool sets_a_macro(const std::string& option) {
  return option.starts_with("-D") || option.starts_with("-U");
}

// nvcc's shell would expand the $X of -DV=$X, and nvcc itself splits a value at its commas.
std::string defines_text(const Program& program) {
  std::string text;
  for (const std::string& option : program.options) {
    if (!sets_a_macro(option)) continue;
    const std::size_t equals = std::min(option.find('='), option.size());
    const std::string name = option.substr(2, equals - 2);
    const std::string value = equals < option.size() ? option.substr(equals + 1) : "1";
    text += option[1] == 'U' ? "#undef " + name : formatted("#define {} {}", name, value);
    text += " // */\n";  // so that neither an open comment nor a backslash reaches the next line
  }
  return text;
}

// The entries, and then their signatures.
Texts functions_to_name(const Program& program) {
  Texts functions = program.entries;
  if (program.has_signatures) {
    std::ranges::transform(program.entries, std::back_inserter(functions), signature_of);
  }
  return functions;
}

// Taking a function's address instantiates it.
std::string main_text(const Program& program) {
  std::string text = program.has_signatures ? signature_declarations(program.compiler) : "";
  text += program.path.starts_with(kMemoryFolder)
              ? formatted("#line 1 \"{}\"\n{}\n\n", program.path, program.code)
              : formatted("#include \"{}\"\n", program.path);
  text += "#line 1 \"entry\"\n";
  for (std::size_t i = 0; const std::string& function : functions_to_name(program)) {
    text += formatted("extern \"C\" {{ __device__ void* jitney_entry_{} = (void*)({}); }}\n", i++,
                      function);
  }
  return text;
}

// Reads "jitney_entry_0 = symbol;", and takes the symbol out, so that loading has nothing to link.
std::string take_symbol(std::string& ptx, std::size_t index) {
  const std::string variable = formatted(" jitney_entry_{}", index);
  const std::size_t found = ptx.find(variable + " = ");
  if (found == std::string::npos) return "";
  const std::size_t start = found + variable.size();
  const std::string initialiser = ptx.substr(start, ptx.find(';', start) - start);
  ptx.erase(start, initialiser.size());
  return initialiser.substr(3);
}

bool defines_kernel(const std::string& ptx, const std::string& symbol) {
  const auto has = [&](const char* words) {
    return ptx.find(formatted("{} {}(", words, symbol)) != std::string::npos;
  };
  return has(".entry") && !has(".extern .entry");
}

// The paths in a rule for make: "kernel.o: kernel.cu /a/b.h \ /my\ folder/c.h".
Texts files_in_rule(const std::string& rule) {
  Texts files(1);
  for (std::size_t at = 0; at < rule.size(); ++at) {
    const bool escapes = rule.compare(at, 2, "\\ ") == 0 || rule.compare(at, 2, "\\#") == 0 ||
                         rule.compare(at, 2, "$$") == 0;
    if (rule[at] == ' ' || rule[at] == '\n') {
      files.emplace_back();
    } else {
      files.back() += rule[escapes ? ++at : at];
    }
  }
  return files;
}

// Relative paths start at the work folder. One that leads out would be in no key.
Texts without_generated(Texts files, const TemporaryFolder& folder) {
  std::erase_if(files, [&](const std::string& file) {
    if (file.starts_with('/')) return false;
    const std::optional<std::string> path = real_path(folder.path(kWorkFolder + file));
    if (path && !path->starts_with(folder.path(""))) {
      fail(JITNEY_ERROR_COMPILE,
           "an #include with too many \"..\" led nvcc out of its temporary folder, to {}: add the "
           "header's folder to include_paths, and include it from there",
           *path);
    }
    return true;
  });
  return files;
}

}  // namespace

Nvcc::Result Nvcc::compile(const Program& program, Target target) const {
  const CompilerScope scope;
  const TemporaryFolder folder;
  const std::string work = folder.path(kWorkFolder);
  const auto write = [&](const std::string& name, std::string_view text) {
    return folder.write(kWorkFolder + name, std::string(text));
  };
  // An #include could reach these, so they have names that no source would ask for.
  for (const auto& [name, text] : program.headers)
    write(formatted("jitney-headers/{}", name), text);
  write("jitney-defines", defines_text(program));

  Result result{.start = change_time(write("jitney-source/jitney-main.cu", main_text(program)))};
  auto& [cubin, symbols, log, signatures, ptx] = result.compilation;
  const auto step = [&](Texts command, const std::string& output) {
    command.insert(command.begin(), {path, "-arch=" + target.name(), "-o", output});
    std::ranges::remove_copy_if(program.options, std::back_inserter(command), sets_a_macro);
    const ProgramRun::Result ran = run(command, folder, kWorkFolder);
    log = trimmed(formatted("{}\n{}{}", log, ran.out, ran.err));
    if (ran.exit_code != 0 || !is_file(work + output)) {
      fail(JITNEY_ERROR_COMPILE, "{} does not compile for {} with nvcc {}:\n{}",
           joined(program.entries, ", "), target.name(), cuda_version_text(release.version), log);
    }
    return read_input(work + output, kMaxOutputBytes);
  };

  // Unlike nvcc's -include, -imacros comes before cuda_runtime.h, as -D does. Here ptxas only
  // checks the syntax, and its warnings would be repeated or wrong.
  Texts to_ptx{"-ptx",
               "jitney-source/jitney-main.cu",
               "--expt-relaxed-constexpr",
               "--extended-lambda",
               "-Ijitney-headers",
               "-Xptxas=-w",
               "-Xcompiler=-imacros,jitney-defines,-MD,-MF,jitney-rule"};
  for (const std::string& include_path : program.include_paths)
    to_ptx.push_back("-I" + include_path);
  // nvcc's own CCCL would otherwise come after another release's.
  for (const std::string& own : include_paths) {
    if (own.ends_with("/cccl")) to_ptx.insert(to_ptx.end(), {"-isystem", own});
  }
  for (const std::string& further : further_paths(program)) {
    to_ptx.insert(to_ptx.end(), {"-isystem", further});
  }
  ptx = step(to_ptx, "kernel.ptx");
  for (std::size_t i = 0; i < program.entries.size(); ++i) {
    symbols.push_back(take_symbol(ptx, i));
    if (!defines_kernel(ptx, symbols.back())) fail_as_no_kernel(program.entries[i]);
    expect_no_shell_characters("entry", symbols.back());
    if (program.has_signatures) signatures.push_back(take_symbol(ptx, program.entries.size() + i));
  }
  write("kernel.ptx", ptx);
  cubin = step({"-cubin", "kernel.ptx", "--entries=" + joined(symbols, ",")}, "kernel.cubin");
  try {
    cuda::symbols_of(cubin);
  } catch (const Error&) {  // ptxas does not notice a write that fails
    fail(JITNEY_ERROR_IO, "nvcc left only part of a cubin in {}: its disk may be full",
         folder.root());
  }

  result.files_read =
      without_generated(files_in_rule(read_input(work + "jitney-rule", kMaxOutputBytes)), folder);
  return result;
}

// A time in the future is that of a file server whose clock is wrong.
bool Nvcc::Result::has_changed() const {
  return std::ranges::any_of(files_read, [this](const std::string& file) {
    const int64_t changed = change_time(file);
    return changed > start && changed <= nanoseconds_since_1970();
  });
}

}  // namespace jitney::core
