/* The labels of this process's profiles. Any thread, but no signal handler. */
#ifndef FIELDPROF_CLIENT_PROFILE_LABELS_H
#define FIELDPROF_CLIENT_PROFILE_LABELS_H

#include "client/base/array.h"
#include "proto/wire.h"

/* Sets os, arch, cores and memory_gb, and `run` unless this process has one. */
void labels_describe_process(void);

/* A NULL value removes the label. One that is too long is cut. */
void labels_set_built_in(const char *name, const char *value);

/* As fieldprof_set_label(). */
int labels_set_own(const char *name, const char *value);

/* Takes a line for each NAME=VALUE. Returns the first failure. */
int labels_set_lines(const char *lines);

/* Copies them into a profile. */
void labels_export(Fieldprof__Wire__Profile *profile, struct arena *arena);

/* So that nothing links what comes next to what came before. */
void labels_renew_run(void);

/* In a forked child, which is a run of its own. */
void labels_after_fork(void);

#endif
