/* The specialisations of one source, found by their values. See docs/guide/own_kernels.md.
 *
 * All functions here are thread-safe, except that destroying a family must be the last call on it
 * and on its kernels, and all may run during stream capture. */
#ifndef JITNEY_FAMILY_H
#define JITNEY_FAMILY_H

#include <jitney/kernel.h>

typedef struct jitney_family jitney_family;

/* An integer, or else a name such as "true", "unsigned int" or "cutlass::half_t". A name is words
 * that "::" joins, or a built-in type's words. Any other text is refused. It will not grow. */
typedef struct jitney_value {
  int64_t integer;
  const char* name; /* NULL for an integer */
} jitney_value;

/* Takes a kernel's options, with `code` or `source`. As in a manifest, "{M}" in the entry, a
 * sibling or a define is a parameter, and "{{" and "}}" are plain braces.
 *
 * Reads the source and its headers, once: to see a later change to them, create another family.
 * After such a change, a kernel that is not cached yet fails to compile, since it might disagree
 * with the others. */
JITNEY_API jitney_status jitney_family_create(jitney_runtime* runtime,
                                              const jitney_kernel_options* options,
                                              jitney_family** family);

/* Accepts NULL, and does not wait. Launches and graphs that use its kernels stay valid. */
JITNEY_API void jitney_family_destroy(jitney_family* family);

/* The parameters' names, in the order in which the entry, the siblings and the defines first have
 * them. They last as long as the family. */
JITNEY_API jitney_status jitney_family_parameters(jitney_family* family, const char* const** names,
                                                  size_t* count);

/* The kernel for one value of each parameter. It belongs to the family: do not destroy it.
 *
 * The first call for these values starts the kernel as jitney_kernel_create() does, so those that
 * are found before any is waited for compile side by side. Later calls only compare the values. */
JITNEY_API jitney_status jitney_family_find(jitney_family* family, const jitney_value* values,
                                            size_t count, jitney_kernel** kernel);

#endif /* JITNEY_FAMILY_H */
