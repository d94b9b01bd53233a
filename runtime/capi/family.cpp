#include "runtime/capi/family.hpp"

#include <jitney/family.h>

#include "runtime/capi/handles.hpp"

using namespace jitney::core;

jitney_kernel* jitney::core::kernel_in(ValueTable<jitney_kernel>& kernels, const Family& family,
                                       std::span<const jitney_value> values, Purpose purpose) {
  if (jitney_kernel* known = kernels.find(values)) return known;
  return kernels.add(values, std::make_unique<jitney_kernel>(family.specialise(values, purpose),
                                                             family.entries()));
}

jitney_status jitney_family_create(jitney_runtime* runtime, const jitney_kernel_options* options,
                                   jitney_family** family) {
  return guarded("family_create", [&] {
    required(family, "family") = nullptr;
    std::shared_ptr<Runtime> owner = share(runtime);
    const jitney_kernel_options fields = read_struct(options, "options");
    if (fields.op != nullptr || fields.cubin != nullptr) {
      refuse_argument("options", "expected code or a source, got an op or a cubin");
    }
    std::unique_ptr<jitney_family> made(
        new jitney_family{{std::move(owner), specs_of(fields).front(), device_of(fields)}});
    for (const std::string& name : made->family.parameters()) made->names.push_back(name.c_str());
    *family = made.release();
  });
}

void jitney_family_destroy(jitney_family* family) {
  delete family;
}

jitney_status jitney_family_parameters(jitney_family* family, const char* const** names,
                                       size_t* count) {
  return guarded("family_parameters", [&] {
    required(names, "names") = required(family, "family").names.data();
    required(count, "count") = family->names.size();
  });
}

jitney_status jitney_family_find(jitney_family* family, const jitney_value* values, size_t count,
                                 jitney_kernel** kernel) {
  return guarded("family_find", [&] {
    required(kernel, "kernel") = nullptr;
    const std::span<const jitney_value> key = list_of(values, count, "values");
    *kernel = kernel_in(required(family, "family").kernels, family->family, key, Purpose::use);
  });
}
