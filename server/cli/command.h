/* Each command once: parsing, --help, the manual page and shell completion all read this table. */
#ifndef FIELDPROF_CLI_COMMAND_H
#define FIELDPROF_CLI_COMMAND_H

#include "server/api/request.h"

#define MAX_OPTION_LISTS 6
#define MAX_NAMED_ARGUMENTS 2
#define EXIT_USAGE 2

struct client;
struct invocation;

/* A parameter `hide_modules` is the option --hide-modules; `output` is also -o, and `limit` -n.
 * Every command takes --db, --url, --token and --help, and one with `show` takes --json. */
struct command {
    const char *name; /* "top", or two words: "symbols add" */
    /* As in "FUNCTION [SELECTOR]" or "FILE...". The count of arguments is checked against it. */
    const char *arguments;
    const char *summary;     /* one line, with no full stop */
    const char *description; /* or NULL; paragraphs are parted by "\n", and wrapped for you */
    const char *examples;    /* or NULL; command lines, parted by "\n" */

    /* As in "GET functions", or NULL. Its parameters are options of the command too, but for
     * those in `argument_parameters`, which the arguments fill in that order. */
    const char *operation;
    const char *argument_parameters[MAX_NAMED_ARGUMENTS];
    /* The command's own options. Each list ends with a zeroed entry. */
    const struct parameter *options[MAX_OPTION_LISTS];
    bool takes_command_line; /* options end at the first argument */

    /* Prints the operation's reply for people. */
    void (*show)(struct invocation *invocation, const json_t *reply);
    /* NULL stands for invocation_ask_and_show(). The error is printed for you. */
    bool (*run)(struct invocation *invocation, GError **error);
};

/* Each list ends with a zeroed entry. */
extern const struct command serve_commands[];
extern const struct command run_commands[];
extern const struct command format_commands[];
extern const struct command symbol_commands[];
extern const struct command query_commands[];
extern const struct command analysis_commands[];
extern const struct command sql_commands[];
extern const struct command token_commands[];
extern const struct command admin_commands[];
extern const struct command move_commands[];
extern const struct command manual_commands[];

/* Every list above, then NULL. */
extern const struct command *const all_commands[];

struct invocation {
    const struct command *command;
    char **arguments; /* ends with NULL */
    size_t argument_count;
    /* The last value of each option and of each of `argument_parameters`, by parameter name: read
     * them with request_text(), request_switch() and the like, and set defaults with
     * parameters_set(). */
    struct api_request given;
    /* A command may set this. Left at 0, it becomes 1 if the command fails. */
    int exit_status;

    GHashTable *repeats; /* private */
};

/* Every value of an option, in order, then NULL. Never NULL itself; the invocation owns it. */
const char *const *invocation_values(const struct invocation *invocation, const char *name);

/* Whether a switch is on. */
bool invocation_switch(const struct invocation *invocation, const char *name);

/* A person gets a screenful; a program that asks for JSON gets the operation's own default. */
void invocation_default_limit(struct invocation *invocation, const char *rows);

/* --product, --version and the repeatable --label NAME=VALUE, and the labels that they give. */
extern const struct parameter label_options[];
bool invocation_labels(const struct invocation *invocation, struct labels *labels, GError **error);

/* --json, for a command that has no `show`. */
extern const struct parameter json_options[];

/* What was given of the operation's parameters, in a table that the caller owns. */
GHashTable *invocation_parameters(const struct invocation *invocation);

/* Runs the command's operation with those parameters. The caller owns the reply. */
json_t *invocation_ask(const struct invocation *invocation, GError **error);

/* The same two for any operation, named as in "GET summary". */
GHashTable *invocation_parameters_for(const struct invocation *invocation,
                                      const char *operation_name);
json_t *invocation_ask_client(const struct invocation *invocation, struct client *client,
                              const char *operation_name, GError **error);

/* Prints a reply as it is under --json, and otherwise by the command's `show`. */
void invocation_show(struct invocation *invocation, const json_t *reply);

/* Both of those. */
bool invocation_ask_and_show(struct invocation *invocation, GError **error);

#endif
