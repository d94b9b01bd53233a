#include "tools/demo/corpus.hpp"

#include "tools/reference/fp8_rows.hpp"
#include "tools/reference/numbers.hpp"
#include "tools/reference/workload.hpp"

namespace jitney::demo {

Corpus::Corpus(const Model& model, const reference::Placement& placement)
    : model_(model),
      texts_(8 * model.batch),
      values_(reference::Random(1).activations((texts_ * model.layers() + model.max_context()) *
                                               model.token_values())),
      on_gpu_(values_, placement) {
  std::vector<float> key(kKeyValues);
  for (std::span<const uint16_t> rest = values_; !rest.empty();
       rest = rest.subspan(model.token_values())) {
    const auto token = rest.first(model.token_values());
    std::ranges::transform(token.first(kKeyValues), key.begin(), reference::float_from_bf16);
    index_rows_.push_back(reference::index_key_row(key, model.scale_format));
    kv_rows_.push_back(reference::mla_row(token.subspan(kKeyValues, model.latent_values()),
                                          token.last(kRopeValues), model.layout,
                                          model.scale_format));
  }
}

std::span<const uint16_t> Corpus::values(const Request& request, int64_t layer,
                                         int64_t token) const {
  return std::span(values_).subspan((start(request, layer) + token) * model_.token_values(),
                                    model_.token_values());
}

Tensor Corpus::prompt(const Request& request, int64_t layer) const {
  return on_gpu_.tensor({request.length, model_.token_values()}, {},
                        start(request, layer) * model_.token_values());
}

}  // namespace jitney::demo
