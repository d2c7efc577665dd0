/* A command's options, and the parsing of its command line. */
#ifndef FIELDPROF_CLI_OPTIONS_H
#define FIELDPROF_CLI_OPTIONS_H

#include "server/cli/command.h"

#define FOR_EACH_COMMAND(name)                                                                     \
    for (const struct command *const *list_ = all_commands; *list_; list_++)                       \
        for (const struct command *(name) = *list_; (name)->summary; (name)++)

/* What every command takes, in lists, then NULL. */
extern const struct parameter *const common_options[];

/* The struct parameter of each option that the command takes. The caller owns the array. */
GPtrArray *command_options(const struct command *command, bool with_common);

/* Without its dashes. The caller frees it. */
char *option_name(const struct parameter *option);
/* Or 0. */
char option_letter(const struct parameter *option);

/* The operation that "GET functions" names. It must exist. */
const struct operation *operation_named(const char *name);

/* `words` ends with NULL. Clear the invocation whatever the result. */
bool invocation_parse(struct invocation *invocation, const struct command *command,
                      char *const *words, GError **error);
void invocation_clear(struct invocation *invocation);

typedef struct invocation Invocation;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Invocation, invocation_clear)

#endif
