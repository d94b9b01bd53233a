#pragma once

#include "runtime/capi/boundary.hpp"
#include "runtime/json/json.hpp"

namespace jitney::core {

/// Runs `make`, which returns Json, and gives the text to the caller. A failure leaves NULL.
template <class Make>
jitney_status give_json(std::string_view context, char** json, Make make) noexcept {
  return guarded(context, [&] {
    required(json, "json") = nullptr;
    *json = give_string(make().text());
  });
}

}  // namespace jitney::core
