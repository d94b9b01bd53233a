#include "runtime/os/profiler.hpp"

#include <nvtx3/nvToolsExt.h>

namespace jitney::core {
namespace {

nvtxDomainHandle_t domain() {
  static auto* const handle = nvtxDomainCreateA("jitney");
  return handle;
}

}  // namespace

ProfilerRange::ProfilerRange(const char* name) {
  const nvtxEventAttributes_t range{.version = NVTX_VERSION,
                                    .size = sizeof range,
                                    .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                    .message = {.ascii = name}};
  nvtxDomainRangePushEx(domain(), &range);
}

ProfilerRange::~ProfilerRange() {
  nvtxDomainRangePop(domain());
}

}  // namespace jitney::core
