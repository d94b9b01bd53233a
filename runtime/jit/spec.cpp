#include "runtime/jit/spec.hpp"

#include <algorithm>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/compile/options.hpp"
#include "runtime/compile/snapshot.hpp"
#include "runtime/compile/toolchain.hpp"
#include "runtime/os/file.hpp"

namespace jitney::core {
namespace {

constexpr std::string_view kKernelNamespace = "jitney::kernels::";
constexpr const char* kDefaultStandard = "--std=c++20";

void add_line_info(Program& program) {
  const auto asks_for_it = [](const std::string& option) {
    return option == "-lineinfo" || option == "--generate-line-info";
  };
  if (std::ranges::none_of(program.options, asks_for_it)) program.options.emplace_back("-lineinfo");
}

Program op_program(const Op& op, OpValues values, bool line_info) {
  Program program{.entries = {instantiation(op, values)},
                  .code = formatted("#include \"{}\"\n", op.header),
                  .path = formatted("{}/{}.cu", kMemoryFolder, op.name),
                  .options = {kDefaultStandard},
                  .reads_files = false};
  for (const EmbeddedFile& file : op.sources()) program.headers.emplace(file.path, file.text);
  if (line_info) add_line_info(program);
  return program;
}

std::string read_source(const std::string& path) {
  std::string text = read_input(path, kMaxSourceBytes);
  if (text.find('\0') != std::string::npos) {
    refuse_argument("source", "expected UTF-8 text in {}, got a NUL byte", path);
  }
  return text;
}

std::string code_of(const UserSource& source) {
  return std::string(without_bom(source.path.empty() ? source.code : read_source(source.path)));
}

bool names_a_standard(const std::string& option) {
  return option.starts_with("-std") || option.starts_with("--std");
}

// Which has neither decltype nor parameter packs.
bool names_cxx03(const std::string& option) {
  return option.ends_with("c++03");
}

Json op_params(const Op& op, OpValues values) {
  Json::Members params;
  for (std::size_t i = 0; i < op.params.size(); ++i) {
    params.emplace_back(op.params[i].name, op_value_json(op.params[i], values[i]));
  }
  return Json::object(params);
}

// In a manifest's entry and defines, single braces stand around a parameter.
std::string with_doubled_braces(const std::string& text) {
  std::string escaped;
  for (const char c : text) escaped.append(c == '{' || c == '}' ? 2 : 1, c);
  return escaped;
}

template <class Convert>
void add_list(Json::Members& item, const char* key, const std::vector<std::string>& texts,
              Convert convert) {
  std::vector<Json> list;
  list.reserve(texts.size());
  for (const std::string& text : texts) list.emplace_back(convert(text));
  if (!list.empty()) item.emplace_back(key, Json::list(list));
}

}  // namespace

Json op_value_json(const OpParam& param, int64_t value) {
  return param.choices.empty() ? Json(value) : Json(param.choices[value].name);
}

void UserSource::normalize(const std::string& folder) {
  if (!path.empty()) path = absolute_path(path, folder);
  for (const auto& [name, text] : headers) {
    if (name.empty() || name.find_first_of("\"\r\n") != std::string::npos) {
      refuse_argument("headers", "expected a name that #include can take, got {}",
                      Json(name).text());
    }
  }
  ParsedOptions parsed = parse_options(options, compiler);
  options = std::move(parsed.others);
  include_paths.insert(include_paths.end(), parsed.include_paths.begin(),
                       parsed.include_paths.end());
  for (std::string& include_path : include_paths)
    include_path = absolute_path(include_path, folder);
}

void KernelSpec::read_sources() {
  snapshot = nullptr;
  snapshot = std::make_shared<const SourceSnapshot>(program());
}

std::vector<std::string> KernelSpec::entries() const {
  std::vector<std::string> all{entry};
  all.insert(all.end(), other_entries.begin(), other_entries.end());
  return all;
}

std::string KernelSpec::name() const {
  if (op == nullptr) return joined(entries(), ", ");
  std::string name = instantiation(*op, values);
  for (std::size_t at = 0; (at = name.find(kKernelNamespace)) != std::string::npos;) {
    name.erase(at, kKernelNamespace.size());
  }
  return name;
}

Program KernelSpec::program() const {
  if (op != nullptr) return op_program(*op, values, line_info);
  const bool in_file = !source->path.empty();
  Program program{.code = snapshot != nullptr ? snapshot->code() : code_of(*source),
                  .path = in_file ? source->path : formatted("{}/kernel.cu", kMemoryFolder),
                  .options = source->options,
                  .compiler = source->compiler};
  for (const std::string& name : entries()) {
    program.entries.push_back(joined(split(name, "\t\r\n"), " "));  // NVRTC takes one line
  }
  if (std::ranges::none_of(program.options, names_a_standard)) {
    program.options.emplace_back(kDefaultStandard);
  }
  if (line_info) add_line_info(program);
  program.has_signatures = std::ranges::none_of(program.options, names_cxx03);
  for (const std::string& define : defines) program.options.push_back("-D" + define);
  for (const auto& [name, text] : source->headers) program.headers.emplace(name, without_bom(text));
  for (const std::string& folder : source->include_paths) {
    (is_toolkit_folder(folder) ? program.toolkit_paths : program.include_paths).push_back(folder);
  }
  if (program.compiler == CompilerKind::nvcc) expect_fit_for_nvcc(program);
  return program;
}

Json::Members KernelSpec::manifest_item(const std::string& folder) const {
  Json::Members item;
  if (op != nullptr) {
    item = {{"op", op->name}, {"params", op_params(*op, values)}};
  } else {
    const auto relative = [&](const std::string& path) -> std::string {
      if (path == folder) return ".";
      return !folder.empty() && path.starts_with(folder + '/') ? path.substr(folder.size() + 1)
                                                               : path;
    };
    item.emplace_back(source->path.empty() ? "code" : "source",
                      source->path.empty() ? source->code : relative(source->path));
    item.emplace_back("entry", with_doubled_braces(entry));
    add_list(item, "siblings", other_entries, with_doubled_braces);
    add_list(item, "defines", defines, with_doubled_braces);
    add_list(item, "options", source->options, std::identity{});
    add_list(item, "include_paths", source->include_paths, relative);
    if (!source->headers.empty()) {
      item.emplace_back("headers", Json::object({source->headers.begin(), source->headers.end()}));
    }
    if (source->compiler == CompilerKind::nvcc) item.emplace_back("compiler", "nvcc");
  }
  if (arch) item.emplace_back("arch", arch->name());
  return item;
}

}  // namespace jitney::core
