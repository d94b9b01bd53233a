#include "runtime/kv_cache/kernel_set.hpp"

#include <jitney/ops.h>

#include "kernels/host/ops.hpp"
#include "kernels/kv_cache/ops.hpp"
#include "kernels/store_mla_fp8/params.cuh"
#include "runtime/jit/spec.hpp"
#include "runtime/kv_cache/geometry.hpp"
#include "runtime/model/kernel_items.hpp"

namespace jitney::core::kv {
namespace {

Specialised for_rows(const Op& op, const RowFormat& format) {
  return {&op, {format.bytes, static_cast<int64_t>(format.layout)}};
}

Specialised row_store_for(const KernelChoices& choices) {
  using enum kernels::MlaFormat;
  if (choices.bf16) return {&kStoreMlaBf16, {}};
  const kernels::MlaFormat format = choices.format.is_dsv4() ? dsv4 : choices.ue8m0 ? ue8m0 : fp32;
  return {&kStoreMlaFp8, {static_cast<int64_t>(format)}};
}

Specialised key_store_for(const KernelChoices& choices) {
  constexpr int64_t kInt64Locations = 1;
  return {&kStoreIndexK,
          {static_cast<int64_t>(kernels::Scalar::bf16), kInt64Locations, kPageRows,
           choices.ue8m0 || choices.mxfp8_keys ? JITNEY_SCALE_UE8M0 : JITNEY_SCALE_FP32,
           static_cast<int64_t>(kernels::Rounding::reciprocal)}};
}

bool is_possible(const Specialised& kernel) {
  try {
    check_values(*kernel.op, kernel.values);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

KernelSet::KernelSet(const KernelChoices& choices)
    : begin{&kKvBegin, {}},
      locate{&kKvLocate, {}},
      load{&kKvLoad,
           {choices.top_k, choices.queries, choices.policy, choices.format.bytes,
            static_cast<int64_t>(choices.format.layout)}},
      copy(for_rows(kHisparseCopy, choices.format)),
      end(for_rows(kKvEnd, choices.format)),
      move_rows(for_rows(kKvMove, choices.format)),
      read(for_rows(kKvRead, choices.format)),
      write{&kKvWrite, {}},
      resize{&kKvResize, {}},
      settle{&kKvSettle, {}},
      meet{&kKvMeet, {}},
      store_rows(row_store_for(choices)),
      store_keys(key_store_for(choices)),
      move_keys(for_rows(kKvMove, {JITNEY_LAYOUT_LINEAR, kKeyPageBytes, 0})),
      mxfp8_keys(choices.mxfp8_keys) {}

std::vector<const Specialised*> KernelSet::all(bool with_index_keys) const {
  std::vector kernels{&load, &copy,  &begin,  &locate, &end,  &move_rows,
                      &read, &write, &resize, &settle, &meet, &store_rows};
  if (with_index_keys) kernels.insert(kernels.end(), {&store_keys, &move_keys});
  return kernels;
}

Json kernels_for(const Model& model, const ServingChoices& choices) {
  std::vector<Json> items;
  const auto add = [&](const KernelSet& set) {
    if (!is_possible(set.load)) return;
    for (const Specialised* kernel : set.all(true))
      items.push_back(
          Json::object(KernelSpec{.op = kernel->op, .values = kernel->values}.manifest_item()));
  };
  if (!has_known_rows(model)) return Json::list(items);
  const int layout = model.rows.layout == "dsv4" ? JITNEY_LAYOUT_DSV4 : JITNEY_LAYOUT_LINEAR;
  for (const int64_t bytes : model.rows.bytes) {
    const bool bf16 = bytes != model.rows.bytes[0];
    for (const int64_t queries : given_or(choices.queries, {1})) {
      for (const int policy : {JITNEY_POLICY_LRU, JITNEY_POLICY_FREQUENCY}) {
        for (const bool ue8m0 : {false, true})
          add(KernelSet({model.top_k.tokens, queries, policy, {layout, bytes, 0}, bf16, ue8m0}));
      }
    }
  }
  return Json::list(items);
}

}  // namespace jitney::core::kv
