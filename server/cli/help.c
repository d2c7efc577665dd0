#include "server/cli/help.h"

#include "server/cli/options.h"

#include <string.h>

#define PAGE_WIDTH 80
#define COMMAND_COLUMN 20
#define OPTION_COLUMN 26

const char general_help[] =
    "Each command works on a database (--db FILE, by default fieldprof.db), whether or not a "
    "collector is serving it, or on a remote collector (--url URL).\n"
    "A SELECTOR picks profiles and samples by their labels, with =, != and the regular expression "
    "matches =~ and !~, as in 'product=editor,version=~\"1\\\\..*\",thread!=io'. "
    "A TIME is RFC 3339, a date, Unix seconds, or relative, as in now-7d.";

/* Goes on from column `indent`, and ends the line. */
static void print_wrapped(FILE *stream, const char *text, int indent)
{
    g_auto(GStrv) words = g_strsplit(text, " ", 0);
    int column = indent;

    for (char **word = words; *word; word++) {
        if (column > indent && column + 1 + strlen(*word) > PAGE_WIDTH)
            column = fprintf(stream, "\n%*s", indent, "") - 1;
        column += fprintf(stream, "%s%s", column > indent ? " " : "", *word);
    }
    fputc('\n', stream);
}

static void print_paragraphs(FILE *stream, const char *text)
{
    g_auto(GStrv) paragraphs = g_strsplit(text, "\n", 0);

    for (char **paragraph = paragraphs; *paragraph; paragraph++) {
        if (**paragraph) {
            fputc('\n', stream);
            print_wrapped(stream, *paragraph, 0);
        }
    }
}

static void print_entry(FILE *stream, const char *term, const char *text, int indent)
{
    int column = fprintf(stream, "  %s", term);

    if (column + 2 > indent) {
        fputc('\n', stream);
        column = 0;
    }
    fprintf(stream, "%*s", indent - column, "");
    print_wrapped(stream, text, indent);
}

static bool is_in_group(const struct command *command, const char *group)
{
    return g_str_has_prefix(command->name, group) && command->name[strlen(group)] == ' ';
}

bool is_command_group(const char *word)
{
    FOR_EACH_COMMAND(command)
    if (is_in_group(command, word))
        return true;
    return false;
}

void print_overview(FILE *stream, const char *group)
{
    if (!group)
        fputs("fieldprof: " PROGRAM_SUMMARY "\n\n", stream);
    fputs("usage: fieldprof COMMAND [OPTION...] [ARGUMENT...]\n\nCommands:\n", stream);
    FOR_EACH_COMMAND(command)
    if (!group || is_in_group(command, group))
        print_entry(stream, command->name, command->summary, COMMAND_COLUMN);
    if (!group) {
        print_paragraphs(stream, general_help);
        fputs("\nTo begin:\n  fieldprof run -- ./my-program\n  fieldprof top\n  fieldprof serve\n",
              stream);
    }
    fputs("\n`fieldprof COMMAND --help` describes a command.\n", stream);
}

char *command_synopsis(const struct command *command)
{
    const char *arguments = command->arguments ? command->arguments : "";
    bool dashes = command->takes_command_line && !strstr(arguments, "--");

    return g_strchomp(g_strdup_printf("fieldprof %s [OPTION...] %s%s", command->name,
                                      dashes ? "-- " : "", arguments));
}

char *option_synopsis(const struct parameter *option)
{
    g_autofree char *name = option_name(option);
    GString *text = g_string_new(NULL);

    if (option_letter(option))
        g_string_printf(text, "-%c, ", option_letter(option));
    g_string_append_printf(text, "--%s", name);
    if (option->value_name)
        g_string_append_printf(text, " %s", option->value_name);
    return g_string_free(text, FALSE);
}

void print_usage(FILE *stream, const struct command *command)
{
    g_autofree char *synopsis = command_synopsis(command);

    fprintf(stream, "usage: %s\n", synopsis);
}

void print_help(FILE *stream, const struct command *command)
{
    g_autoptr(GPtrArray) options = command_options(command, true);
    g_autofree char *summary = g_strconcat(command->summary, ".", NULL);
    g_auto(GStrv) examples = g_strsplit(command->examples ? command->examples : "", "\n", 0);

    print_usage(stream, command);
    print_paragraphs(stream, summary);
    if (command->description)
        print_paragraphs(stream, command->description);
    fputs("\nOptions:\n", stream);
    for (guint i = 0; i < options->len; i++) {
        const struct parameter *option = options->pdata[i];
        g_autofree char *synopsis = option_synopsis(option);

        print_entry(stream, synopsis, option->help, OPTION_COLUMN);
    }
    if (*examples)
        fputs("\nExamples:\n", stream);
    for (char **example = examples; *example; example++)
        if (**example)
            fprintf(stream, "  %s\n", *example);
}
