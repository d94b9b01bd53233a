#include "runtime/tune/candidates.hpp"

#include <algorithm>
#include <set>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace jitney::core {
namespace {

std::string text_of(const std::vector<std::string>& names, Values values) {
  std::vector<std::string> parts;
  parts.reserve(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    parts.push_back(formatted("{}={}", names[i], code_of(names[i], values[i])));
  }
  return joined(parts, ", ");
}

void expect_new_names(const char* argument, const std::vector<std::string>& names,
                      std::set<std::string>& taken) {
  for (const std::string& name : names) {
    if (is_identifier(name) && taken.insert(name).second) continue;
    refuse_argument(argument, "expected a name that no other parameter or size has, got {}",
                    Json(name).text());
  }
}

}  // namespace

Candidates::Candidates(const Family& family, std::vector<std::string> tuned, Values rows,
                       const std::vector<std::string>& sizes)
    : family_(family), tuned_(std::move(tuned)), rows_(rows.begin(), rows.end()) {
  std::set<std::string> taken;
  expect_new_names("parameters", tuned_, taken);
  for (const std::string& name : family.parameters()) {
    if (taken.insert(name).second) problem_names_.push_back(name);
  }
  expect_new_names("sizes", sizes, taken);
  problem_names_.insert(problem_names_.end(), sizes.begin(), sizes.end());

  for (jitney_value& value : rows_) {
    if (value.name != nullptr) value = {.name = names_in_rows_.emplace_back(value.name).c_str()};
  }
  std::set<std::string> texts;
  for (std::size_t index = 0; index < count(); ++index) {
    if (texts.insert(text(index)).second) continue;
    refuse_argument("candidates", "expected each once, got {} twice", text(index));
  }
}

Values Candidates::row(std::size_t index) const {
  return Values(rows_).subspan(index * tuned_.size(), tuned_.size());
}

std::string Candidates::text(std::size_t index) const {
  return text_of(tuned_, row(index));
}

Json Candidates::json(std::size_t index) const {
  Json::Members members;
  for (const auto [integer, name] : row(index)) {
    members.emplace_back(tuned_[members.size()], name != nullptr ? Json(name) : Json(integer));
  }
  return Json::object(members);
}

std::string Candidates::describe(Values problem) const {
  if (problem.size() != problem_names_.size()) {
    refuse_argument("problem", "expected {} values ({}), got {}", problem_names_.size(),
                    joined(problem_names_, ", "), problem.size());
  }
  const std::string entry = family_.entries().front();
  return problem.empty() ? entry : formatted("{} with {}", entry, text_of(problem_names_, problem));
}

std::vector<jitney_value> Candidates::values_of(Values problem, std::size_t index) const {
  std::vector<jitney_value> values;
  auto next = problem.begin();
  for (const std::string& name : family_.parameters()) {
    const auto tuned = std::ranges::find(tuned_, name);
    values.push_back(tuned != tuned_.end() ? row(index)[tuned - tuned_.begin()] : *next++);
  }
  return values;
}

}  // namespace jitney::core
