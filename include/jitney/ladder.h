/* Ladders: the ascending lists of sizes for which an executor keeps a graph. */
#ifndef JITNEY_LADDER_H
#define JITNEY_LADDER_H

#include <jitney/core.h>

enum {
  JITNEY_LADDER_DECODE = 0,   /* 1, 2, 4, 8, multiples of 16, max */
  JITNEY_LADDER_LINEAR = 1,   /* `count` even steps from min, the last replaced by max */
  JITNEY_LADDER_EXPLICIT = 2, /* `sizes`, sorted */
  JITNEY_LADDER_FITTED = 3    /* the cheapest ladder of at most `count` rungs for `sizes` */
};

typedef struct jitney_ladder_args {
  size_t struct_size;
  int64_t kind;         /* JITNEY_LADDER_* */
  int64_t max;          /* up to 2^24; default the largest of `sizes`. Larger sizes are left out */
  int64_t min;          /* linear; default 32 */
  int64_t count;        /* linear and fitted; default 10 */
  int64_t multiple_of;  /* rounds every rung up, max included */
  const int64_t* sizes; /* explicit: the rungs. Fitted: the sizes that were seen, in any order */
  const int64_t* steps; /* fitted: how often each of `sizes` was seen; default once */
  size_t size_count;
  /* Fitted: a step in a bucket of r rows costs costs[r], from 0 to 1e100; default r. */
  const double* costs;
  size_t cost_count; /* more than the top rung */
} jitney_ladder_args;

/* Writes the number of rungs to `count`, and the first `capacity` of them to `rungs`. A pure
 * function: it needs no GPU, is thread-safe, and may run during stream capture. */
JITNEY_API jitney_status jitney_ladder(const jitney_ladder_args* args, int64_t* rungs,
                                       size_t capacity, size_t* count);

#endif /* JITNEY_LADDER_H */
