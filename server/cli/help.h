/* What --help prints. */
#ifndef FIELDPROF_CLI_HELP_H
#define FIELDPROF_CLI_HELP_H

#include "server/cli/command.h"

#include <stdio.h>

#define PROGRAM_SUMMARY "profiling for native software in the field"

/* What commands' arguments and options have in common: paragraphs, parted by "\n". */
extern const char general_help[];

/* Whether commands' names start with this word, as those of `token` do. */
bool is_command_group(const char *word);

/* The commands of a group, or all of them if that is NULL. */
void print_overview(FILE *stream, const char *group);

/* As in "fieldprof top [OPTION...] [SELECTOR]". The caller frees it. */
char *command_synopsis(const struct command *command);
/* As in "-n, --limit N". The caller frees it. */
char *option_synopsis(const struct parameter *option);

void print_usage(FILE *stream, const struct command *command);
void print_help(FILE *stream, const struct command *command);

#endif
