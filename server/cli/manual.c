/* The manual page and the shells' completions, from the table of commands. */
#include "config.h"
#include "server/cli/completion.h"
#include "server/cli/help.h"
#include "server/cli/options.h"

static const struct parameter environment[] = {
    {"FIELDPROF_URL", NULL, "The collector to use when neither --db nor --url is given."},
    {"FIELDPROF_TOKEN", NULL, "Its token, unless --token is given."},
    {"FIELDPROF_CA_FILE", NULL, "The certificates to verify it with, unless --ca-file is given."},
    {0},
};

static void print_roff(const char *request, const char *text)
{
    static const char *const escapes[][2] = {
        {"\\", "\\e"},  {"-", "\\-"},   {"'", "\\(aq"}, {"\"", "\\(dq"},
        {"`", "\\(ga"}, {"~", "\\(ti"}, {"^", "\\(ha"},
    };
    g_autoptr(GString) line = g_string_new(text);

    for (size_t i = 0; i < G_N_ELEMENTS(escapes); i++)
        g_string_replace(line, escapes[i][0], escapes[i][1], 0);
    printf("%s\\&%s\n", request, line->str);
}

static void print_roff_lines(const char *request, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", 0);

    for (char **line = lines; *line; line++)
        if (**line)
            print_roff(request, *line);
}

static void print_roff_option(const struct parameter *option)
{
    g_autofree char *synopsis = option_synopsis(option);

    print_roff(".TP\n.B ", synopsis);
    print_roff("", option->help);
}

static void print_roff_command(const struct command *command)
{
    g_autoptr(GPtrArray) options = command_options(command, false);
    g_autofree char *synopsis = command_synopsis(command);
    g_autofree char *summary = g_strconcat(command->summary, ".", NULL);

    print_roff(".SS ", synopsis);
    print_roff("", summary);
    print_roff_lines(".PP\n", command->description);
    for (guint i = 0; i < options->len; i++)
        print_roff_option(options->pdata[i]);
    if (command->examples) {
        puts(".PP\n.EX");
        print_roff_lines("", command->examples);
        puts(".EE");
    }
}

static bool print_manual(struct invocation *invocation, GError **error)
{
    (void)invocation;
    (void)error;
    puts(".TH FIELDPROF 1 \"\" \"" PACKAGE_STRING "\"\n.nh\n.ad l\n"
         ".SH NAME\nfieldprof \\- " PROGRAM_SUMMARY "\n"
         ".SH SYNOPSIS\n.B fieldprof\n.I COMMAND\n.RI [ OPTION ...]\n.RI [ ARGUMENT ...]\n"
         ".SH DESCRIPTION\nfieldprof records, collects and queries the call stacks of programs.");
    print_roff_lines(".PP\n", general_help);
    puts(".SH OPTIONS\nEvery command takes these.");
    for (const struct parameter *const *list = common_options; *list; list++)
        for (const struct parameter *option = *list; option->name; option++)
            print_roff_option(option);
    puts(".SH COMMANDS");
    FOR_EACH_COMMAND(command)
    print_roff_command(command);
    puts(".SH ENVIRONMENT");
    for (const struct parameter *variable = environment; variable->name; variable++) {
        print_roff(".TP\n.B ", variable->name);
        print_roff("", variable->help);
    }
    puts(".SH EXIT STATUS\n0 on success, 1 on failure, and 2 for a command line that makes no "
         "sense, unless a command says otherwise.");
    return true;
}

static bool print_completion(struct invocation *invocation, GError **error)
{
    return completion_print(invocation->arguments[0], error);
}

const struct command manual_commands[] = {
    {
        .name = "completion",
        .arguments = "SHELL",
        .summary = "Print the completions for bash, zsh or fish",
        .examples = "source <(fieldprof completion bash)",
        .run = print_completion,
    },
    {
        .name = "manual",
        .summary = "Print the manual page",
        .examples = "fieldprof manual | man -l -",
        .run = print_manual,
    },
    {0},
};
