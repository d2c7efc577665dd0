/* How the commands of analysis.c print their replies. */
#ifndef FIELDPROF_CLI_ANALYSIS_H
#define FIELDPROF_CLI_ANALYSIS_H

#include "server/cli/command.h"
#include "server/cli/output.h"

void show_diff(struct invocation *invocation, const json_t *reply);
void show_regressions(struct invocation *invocation, const json_t *reply);
void show_landmarks(struct invocation *invocation, const json_t *reply);
void show_spread(struct invocation *invocation, const json_t *reply);
void show_peers(struct invocation *invocation, const json_t *reply);
void show_markers(struct invocation *invocation, const json_t *reply);
void show_flow(struct invocation *invocation, const json_t *reply);

/* Prints the reply's notes, a line each. */
void print_notes(const json_t *reply);

/* Appends a function's name, or its outline if that is too long. */
void append_function(GString *text, const char *name);

/* A member in this unit. */
struct readable readable_member(const json_t *object, const char *name, const char *unit);

/* The same, with a plus sign if it is positive. */
struct readable readable_change(const json_t *object, const char *name, const char *unit);

#endif
