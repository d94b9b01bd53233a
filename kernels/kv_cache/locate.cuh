// Copies a step's locations, for the caller's own store or under a mask that must agree with the
// lengths.
#pragma once

#include "kernels/device/collectives.cuh"
#include "kernels/kv_cache/params.cuh"

namespace jitney::kernels {

JITNEY_KERNEL(kv::kFewThreads)
kv_locate(const __grid_constant__ kv::LocateParams p) {
  const int token = block_index() * kv::kFewThreads + thread_index();
  wait_for_previous_kernel();
  if (token >= p.tokens) return;

  bool stores = true;
  if (p.where.data != nullptr) {  // which means one token in a row
    kv::StepRow& row = p.rows[token];
    const bool wanted = p.where[token] != 0;
    stores = wanted || row.must_store;  // so that no row keeps another request's bytes
    if (wanted ? row.adds_nothing() : row.must_store) {
      p.faults.record(Fault::mask);
      row = {};
    }
  }
  if (p.to.rows != nullptr) p.to.rows[token] = stores ? p.from.rows[token] : kPadding;
  if (p.to.keys != nullptr) p.to.keys[token] = stores ? p.from.keys[token] : kPadding;
}

}  // namespace jitney::kernels
