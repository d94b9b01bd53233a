#include <vector>

#include <jitney/ladder.hpp>

#include "runtime/python/binding/arguments.hpp"
#include "runtime/python/binding/module.hpp"

namespace jitney::python {
namespace {

Object ladder(Arguments& args) {
  jitney_ladder_args fields{.kind = args.choice("kind", {"decode", "linear", "explicit", "fitted"}),
                            .max = args.positive_or_none("max_size"),
                            .min = args.positive_or_none("min_size"),
                            .count = args.positive_or_none("count"),
                            .multiple_of = args.integer("multiple_of", 1)};
  std::vector<int64_t> sizes;
  std::vector<int64_t> steps;
  for (Items histogram("sizes", args.object()); histogram.left() > 0;) {
    Items bar("sizes", histogram.object());
    sizes.push_back(bar.integer("sizes"));
    steps.push_back(bar.integer("sizes"));
  }
  std::vector<double> costs;
  for (Items items("costs", args.object()); items.left() > 0;) costs.push_back(items.real("costs"));

  fields.sizes = data_or_null(sizes);
  fields.steps = fields.kind == JITNEY_LADDER_FITTED ? data_or_null(steps) : nullptr;
  fields.size_count = sizes.size();
  fields.costs = data_or_null(costs);
  fields.cost_count = costs.size();
  return to_list(without_gil([&] { return make_ladder(fields); }));
}

}  // namespace

Methods ladder_methods() {
  return {method<ladder>("ladder")};
}

}  // namespace jitney::python
