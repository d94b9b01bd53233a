// The list of the benchmark's sections.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <string_view>

#include <jitney/runtime.hpp>

namespace jitney::bench {

struct Figure {
  std::string name;
  double value;
  std::string unit;
  std::string remark;  // what the figure amounts to, such as its cost over a bare call
};

struct Session {
  Runtime& runtime;
  jitney_stream stream;  // in a current context; null in a section that needs no GPU
  std::function<void(const Figure&)> report;
};

struct Section {
  std::string_view name;
  bool needs_gpu;
  void (*run)(const Session&);
};

void call_cost(const Session& session);
void executor(const Session& session);
void ladder_fit(const Session& session);
void start_up(const Session& session);
void prewarming(const Session& session);

inline constexpr std::array kSections{
    Section{"call_cost", true, call_cost},    Section{"executor", true, executor},
    Section{"ladder_fit", false, ladder_fit}, Section{"start_up", false, start_up},
    Section{"prewarming", false, prewarming},
};

}  // namespace jitney::bench
