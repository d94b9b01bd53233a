#include "runtime/python/binding/module.hpp"

namespace jitney::python {
namespace {

Methods all_methods() {
  Methods all;
  for (const Methods& part :
       {op_methods(), runtime_methods(), kernel_methods(), launch_methods(), family_methods(),
        tuning_methods(), ladder_methods(), executor_methods(), step_methods(), buffer_methods(),
        kv_cache_methods(), kv_step_methods()}) {
    all.insert(all.end(), part.begin(), part.end());
  }
  all.push_back({});
  return all;
}

}  // namespace
}  // namespace jitney::python

PyMODINIT_FUNC PyInit__native() {
  static jitney::python::Methods methods = jitney::python::all_methods();
  static PyModuleDef module{.m_base = PyModuleDef_HEAD_INIT,
                            .m_name = "jitney._native",
                            .m_size = -1,
                            .m_methods = methods.data()};
  return PyModule_Create(&module);
}
