// `jitney buckets fit`: the ladder that pads recorded traffic least.
#include <algorithm>
#include <memory>

#include <jitney/ladder.hpp>

#include "runtime/base/error.hpp"
#include "runtime/json/json.hpp"
#include "runtime/os/file.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/size_file.hpp"

namespace jitney::cli {
namespace {

using core::Json;

constexpr std::size_t kMaxFileBytes = std::size_t{1} << 30;

struct Arguments {
  std::string file;
  int64_t count = 10;
  int64_t max = 0;
  int64_t multiple_of = 1;
  bool json = false;
};

/// What a ladder makes of the traffic.
struct Score {
  Score(Ladder ladder, const Histogram& histogram) : rungs(std::move(ladder)) {
    for (const auto& [size, count] : histogram) {
      const auto rung = std::ranges::lower_bound(rungs, size);
      if (rung == rungs.end()) {
        accumulate(steps_above, count, 1);
        continue;
      }
      accumulate(steps, count, 1);
      accumulate(rows, count, *rung);
      accumulate(padded_rows, count, *rung - size);
    }
  }

  static void accumulate(int64_t& sum, int64_t count, int64_t each) {
    if (__builtin_mul_overflow(count, each, &each) || __builtin_add_overflow(sum, each, &sum)) {
      core::refuse("expected fewer than 2^63 rows in all, got more");
    }
  }

  [[nodiscard]] double padding_percent() const {
    return rows == 0 ? 0 : 100 * static_cast<double>(padded_rows) / static_cast<double>(rows);
  }

  [[nodiscard]] Json::Members members() const {
    return {{"buckets", Json::list_of(rungs)},
            {"padded_rows", padded_rows},
            {"padding_percent", padding_percent()}};
  }

  Ladder rungs;
  int64_t steps = 0;
  int64_t steps_above = 0;
  int64_t rows = 0;  // that run, the padded ones included
  int64_t padded_rows = 0;
};

Ladder fit(const Histogram& histogram, const Arguments& arguments) {
  std::vector<int64_t> sizes;
  std::vector<int64_t> steps;
  for (const auto& [size, count] : histogram) {
    sizes.push_back(size);
    steps.push_back(count);
  }
  return make_ladder({.kind = JITNEY_LADDER_FITTED,
                      .max = arguments.max,
                      .count = arguments.count,
                      .multiple_of = arguments.multiple_of,
                      .sizes = sizes.data(),
                      .steps = steps.data(),
                      .size_count = sizes.size()});
}

void print_json(const Score& fitted, const Score& linear, const Score& decode) {
  Json::Members members = fitted.members();
  members.insert(members.end(), {{"steps", fitted.steps},
                                 {"steps_above", fitted.steps_above},
                                 {"linear", Json::object(linear.members())},
                                 {"decode", Json::object(decode.members())}});
  print("{}\n", Json::object(members).text());
}

void print_table(const Score& fitted, const Score& linear, const Score& decode) {
  print("buckets:");
  for (const int64_t rung : fitted.rungs) print(" {}", rung);
  print("\n\n{:<8}{:>8}{:>16}{:>10}\n", "ladder", "graphs", "padded rows", "padding");
  for (const auto& [name, score] :
       {std::pair{"fitted", &fitted}, {"linear", &linear}, {"decode", &decode}}) {
    print("{:<8}{:>8}{:>16}{:>9.1f}%\n", name, score->rungs.size(), score->padded_rows,
          score->padding_percent());
  }
  print("\n{} steps", fitted.steps);
  if (fitted.steps_above > 0) print(", and {} above the top bucket", fitted.steps_above);
  print("\n");
}

int run(const Arguments& arguments) {
  if (arguments.count < 1) core::refuse("--count: expected 1 or more, got {}", arguments.count);
  if (arguments.multiple_of < 1) {
    core::refuse("--multiple-of: expected 1 or more, got {}", arguments.multiple_of);
  }
  const std::string path = arguments.file == "-" ? "/dev/stdin" : arguments.file;
  const Histogram histogram = parse_sizes(core::read_input(path, kMaxFileBytes), path);

  const Score fitted(fit(histogram, arguments), histogram);
  const int64_t top = fitted.rungs.back();
  const Score linear(make_ladder({.kind = JITNEY_LADDER_LINEAR,
                                  .max = top,
                                  .count = arguments.count,
                                  .multiple_of = arguments.multiple_of}),
                     histogram);
  const Score decode(decode_ladder(top, arguments.multiple_of), histogram);
  (arguments.json ? print_json : print_table)(fitted, linear, decode);
  return kDone;
}

}  // namespace

Command buckets_command() {
  const auto given = std::make_shared<Arguments>();
  const Command fit_command{
      .name = "fit",
      .summary = "Print the ladder that pads recorded sizes least",
      .options = {{"file",
                   "One size a line, a table of size and count, or an executor's statistics; "
                   "- is standard input",
                   &given->file, true},
                  {"--count", "At most this many buckets; default 10", &given->count},
                  {"--max", "The top bucket; default the largest size", &given->max},
                  {"--multiple-of", "Make every bucket a multiple of this", &given->multiple_of},
                  json_option(given->json)},
      .run = [given] { return run(*given); }};
  return {.name = "buckets",
          .summary = "Fit an executor's ladder to its traffic",
          .subcommands = {fit_command}};
}

}  // namespace jitney::cli
