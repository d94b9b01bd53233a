// A source gets the additions only if it needs them: its includes say so, or it fails without.
#include "runtime/base/error.hpp"
#include "runtime/compile/additions.hpp"
#include "runtime/compile/advice.hpp"
#include "runtime/compile/nvrtc.hpp"
#include "runtime/jit/loaded_code.hpp"
#include "runtime/jit/route.hpp"

namespace jitney::core {
namespace {

Digest with_additions(Digest toolchain) {
  toolchain.add({"additions", additions_digest().hex()});
  return toolchain;
}

[[noreturn]] void explain(const Error& plain, const Error& added) {
  if (added.status() == JITNEY_ERROR_IO) {
    fail(added.status(), "{}\nThe standard headers could not be added: {}", plain.what(),
         added.what());
  }
  const std::string advice = advice_on(added.what());
  if (advice.empty()) throw Error(added);
  fail(added.status(), "{}\n{}", added.what(), advice);
}

class NvrtcRoute : public Route {
 public:
  NvrtcRoute(const Request& request, NvrtcFile file, const Toolkit* toolkit)
      : request_(request),
        file_(std::move(file)),
        toolkit_(toolkit != nullptr ? *toolkit : Toolkit{}) {}

  [[nodiscard]] std::string absence() const override { return file_.problem; }

  const Release& open() override {
    nvrtc_ = &Nvrtc::open(file_.path);
    return nvrtc_->release();
  }

  [[nodiscard]] Digest toolchain() const override { return toolchain_of(*request_.sources); }

  [[nodiscard]] std::vector<EntryKey> keys(Target target,
                                           const DiskCache& /*cache*/) const override {
    std::vector<EntryKey> keys{{request_.fingerprint, target, toolchain()}};
    if (request_.spec.op == nullptr) {
      keys.push_back({request_.fingerprint, target, with_additions(toolchain())});
    }
    return keys;
  }

  [[nodiscard]] bool would_make(const Entry& entry) const override {
    return entry.key.toolchain == toolchain() || entry.key.toolchain == with_additions(toolchain());
  }

  [[nodiscard]] std::string missing_headers() const override {
    if (!request_.sources->headers().uses_toolkit) return "";
    const auto [problem, remedy] = missing_headers_of(toolkit_, nvrtc_->release().version);
    return problem.empty() ? "" : formatted("{}: {}", problem, remedy);
  }

  [[nodiscard]] Product compile(Target target) const override {
    Product product = request_.spec.op != nullptr ? attempt(target, false) : either_way(target);
    product.later_fields = signatures_field(product.compilation.signatures);
    if (has_idle_variables(product.compilation)) product.later_fields += kIdleVariablesField;
    const SourceSnapshot now(request_.program);
    product.outdated = now.headers().parts != request_.sources->headers().parts ||
                       toolchain_of(now) != toolchain();
    return product;
  }

 private:
  [[nodiscard]] Digest toolchain_of(const SourceSnapshot& sources) const {
    Digest toolchain = Digest::of(nvrtc_ != nullptr ? nvrtc_->build_id() : file_.build_id);
    if (!sources.headers().uses_toolkit) return toolchain;
    toolchain.add(
        {toolkit_.version, sources.beside_toolkit(request_.program, toolkit_.include_paths).hex()});
    return toolchain;
  }

  [[nodiscard]] Product attempt(Target target, bool added) const {
    const Program& program = request_.program;
    if (!added) return {nvrtc_->compile(program, target, toolkit_.include_paths), toolchain()};
    return {compile_with_additions(*nvrtc_, program, request_.sources->headers(), target,
                                   toolkit_.include_paths),
            with_additions(toolchain())};
  }

  // Even a source that seems to need the additions may not: it can switch a header off by its
  // guard.
  [[nodiscard]] Product either_way(Target target) const {
    const bool added = needs_additions(request_.program, toolkit_.include_paths);
    try {
      return attempt(target, added);
    } catch (const Error& first) {
      if (first.status() != JITNEY_ERROR_COMPILE && first.status() != JITNEY_ERROR_IO) throw;
      try {
        return attempt(target, !added);
      } catch (const Error& second) {
        explain(added ? second : first, added ? first : second);
      }
    }
  }

  const Request& request_;
  NvrtcFile file_;
  Toolkit toolkit_;
  const Nvrtc* nvrtc_ = nullptr;
};

}  // namespace

std::unique_ptr<Route> nvrtc_route(const Request& request, const NvrtcFile& file,
                                   const Toolkit* toolkit) {
  return std::make_unique<NvrtcRoute>(request, file, toolkit);
}

}  // namespace jitney::core
