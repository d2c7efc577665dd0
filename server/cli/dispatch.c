#include "server/cli/dispatch.h"

#include "config.h"
#include "server/cli/help.h"
#include "server/cli/options.h"
#include "server/cli/output.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

const struct command *const all_commands[] = {
    serve_commands, run_commands,      format_commands, symbol_commands,
    query_commands, analysis_commands, sql_commands,    token_commands,
    admin_commands, move_commands,     manual_commands, NULL,
};

/* How many of the words spell the command's name; 0 if they don't. */
static size_t match_name(const struct command *command, char *const *words)
{
    g_auto(GStrv) parts = g_strsplit(command->name, " ", 0);
    size_t count = 0;

    for (; parts[count]; count++)
        if (g_strcmp0(parts[count], words[count]) != 0)
            return 0;
    return count;
}

static const struct command *find_command(char *const *words, size_t *word_count)
{
    const struct command *found = NULL;

    *word_count = 0;
    FOR_EACH_COMMAND(command)
    {
        size_t count = match_name(command, words);

        if (count > *word_count) {
            found = command;
            *word_count = count;
        }
    }
    return found;
}

static bool asks_for_help(const char *word)
{
    return word && (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0);
}

/* For words that name no command: the list of a group such as `token`, or of everything. */
static int explain(char *const *words, bool asked)
{
    const char *group = words[0] && is_command_group(words[0]) ? words[0] : NULL;
    const char *stray = group ? words[1] : words[0];

    if (asks_for_help(stray) || (asked && !stray)) {
        print_overview(stdout, group);
        return EXIT_SUCCESS;
    }
    if (stray)
        print_notice("there is no command \"%s%s%s\"", group ? group : "", group ? " " : "", stray);
    if (stray && !group)
        fputs("`fieldprof --help` lists the commands.\n", stderr);
    else
        print_overview(stderr, group);
    return EXIT_USAGE;
}

static int run_command(const struct command *command, char *const *words)
{
    g_auto(Invocation) invocation = {0};
    g_autoptr(GError) error = NULL;

    if (!invocation_parse(&invocation, command, words, &error)) {
        print_notice("%s", error->message);
        print_usage(stderr, command);
        fprintf(stderr, "`fieldprof %s --help` says more.\n", command->name);
        return EXIT_USAGE;
    }
    if (invocation_switch(&invocation, "help")) {
        print_help(stdout, command);
        return EXIT_SUCCESS;
    }
    /* Left ignored by a parent, it would lose the status of each child. A program that a command
     * runs inherits it as it was. */
    if (!command->takes_command_line)
        signal(SIGCHLD, SIG_DFL);
    if ((command->run ? command->run : invocation_ask_and_show)(&invocation, &error))
        return invocation.exit_status;
    fflush(stdout);
    if (error)
        print_notice("%s", error->message);
    return invocation.exit_status ? invocation.exit_status : EXIT_FAILURE;
}

/* How many words the options before the command take, as in `fieldprof --db FILE top`. */
static size_t count_leading_options(char *const *words)
{
    size_t count = 0;

    while (words[count] && g_str_has_prefix(words[count], "--") && !asks_for_help(words[count]))
        count +=
            strchr(words[count], '=') || !words[count + 1] || strcmp(words[count], "--json") == 0
                ? 1
                : 2;
    return count;
}

static int run_words(char **words)
{
    bool asked = g_strcmp0(words[0], "help") == 0;
    char **name = words + (asked ? 1 : count_leading_options(words));
    size_t name_length = 0;
    const struct command *command = find_command(name, &name_length);

    if (!command)
        return explain(name, asked);
    if (asked) {
        print_help(stdout, command);
        return EXIT_SUCCESS;
    }

    g_autoptr(GPtrArray) rest = g_ptr_array_new();

    for (char **word = words; *word; word++)
        if (word < name || word >= name + name_length)
            g_ptr_array_add(rest, *word);
    g_ptr_array_add(rest, NULL);
    return run_command(command, (char **)rest->pdata);
}

int dispatch(char **words)
{
    int status = EXIT_SUCCESS;

    if (g_strcmp0(words[0], "--version") == 0 && !words[1])
        puts(PACKAGE_STRING);
    else
        status = run_words(words);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    if (errno != EPIPE)
        print_notice("cannot write the output: %s", g_strerror(errno));
    return status ? status : EXIT_FAILURE;
}
