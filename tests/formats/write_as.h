/* Makes a file in each format that can be imported, for tests and benchmarks. */
#ifndef FIELDPROF_TESTS_FORMATS_WRITE_AS_H
#define FIELDPROF_TESTS_FORMATS_WRITE_AS_H

#include "server/profile/profile.h"

/* A profile with one timed lane of cpu, to which add_sample() adds. */
struct profile *cpu_profile_new(struct call_tree *tree);
void add_sample(struct profile *profile, uint32_t node);

/* Such a profile, uncompressed. Its frames need names, and for gperftools offsets. */
GBytes *write_as(const char *format, struct profile *profile);

#endif
