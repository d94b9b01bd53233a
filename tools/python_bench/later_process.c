/* A process that finds tuning.py's choices in the cache. Its arguments are the source's path, and
 * then each problem's width and rows. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <jitney/jitney.h>

enum { kCandidates = 24, kMaxProblems = 16, kFinds = 1000000 };

static void check(jitney_status status) {
  if (status == JITNEY_OK) return;
  fprintf(stderr, "%s\n", jitney_last_error());
  exit(1);
}

static jitney_status count_call(void* calls, const jitney_candidate* candidate,
                                jitney_stream stream) {
  (void)stream;
  ++*(int*)calls;
  return jitney_kernel_wait(candidate->kernel);
}

int main(int argc, char** argv) {
  const jitney_kernel_options kernel = {.struct_size = sizeof kernel,
                                        .source = argv[1],
                                        .entry = "rms_norm<{T}, {width}, {threads}, {items}>"};
  const char* const parameters[] = {"threads", "items"};
  const char* const sizes[] = {"rows"};
  jitney_value rows[2 * kCandidates];
  for (int i = 0; i < kCandidates; ++i) {
    rows[2 * i] = (jitney_value){.integer = 32 << i / 4};
    rows[2 * i + 1] = (jitney_value){.integer = 1 << i % 4};
  }
  const jitney_tuning_options options = {sizeof options, parameters, 2, rows,
                                         kCandidates,    sizes,      1, 0};
  jitney_runtime* runtime = NULL;
  jitney_family* family = NULL;
  jitney_tuned_family* tuned = NULL;
  check(jitney_runtime_create(NULL, &runtime));
  check(jitney_family_create(runtime, &kernel, &family));
  check(jitney_tuned_family_create(family, &options, &tuned));

  jitney_value problems[kMaxProblems][3] = {0};
  int count = 0;
  int calls = 0;
  for (; count < kMaxProblems && 3 + 2 * count < argc; ++count) {
    problems[count][0].name = "__nv_bfloat16";
    problems[count][1].integer = strtol(argv[2 + 2 * count], NULL, 10);
    problems[count][2].integer = strtol(argv[3 + 2 * count], NULL, 10);
    const jitney_tuned_launch_args args = {.struct_size = sizeof args,
                                           .problem = problems[count],
                                           .problem_count = 3,
                                           .launch = count_call,
                                           .user_data = &calls};
    check(jitney_tuned_family_launch(tuned, &args, NULL));
  }

  const jitney_candidate* choice = NULL;
  const clock_t start = clock();
  for (int i = 0; i < kFinds; ++i)
    check(jitney_tuned_family_find(tuned, problems[i % count], 3, &choice));
  const double find = 1e6 * (double)(clock() - start) / CLOCKS_PER_SEC / kFinds;

  char* statistics = NULL;
  check(jitney_runtime_statistics(runtime, &statistics));
  printf("{\"trials\": %d, \"find\": %f, \"statistics\": %s}\n", calls - count, find, statistics);
}
