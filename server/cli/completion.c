/* Each script looks up the one or two words after the program's name. */
#include "server/cli/completion.h"

#include "server/cli/options.h"

#include <stdio.h>
#include <string.h>

struct shell {
    const char *name;
    const char *start;
    /* Offers a command's options, and files if it takes any. */
    void (*options)(const struct command *command, const GPtrArray *options);
    const char *middle;
    /* Offers a word at the top (`group` is "") or after a group's name. */
    void (*word)(const char *group, const char *word, const char *summary);
    const char *end;
};

static bool names_files(const char *placeholder)
{
    return placeholder && (strstr(placeholder, "FILE") || strstr(placeholder, "DIR") ||
                           strstr(placeholder, "PROGRAM"));
}

static void bash_options(const struct command *command, const GPtrArray *options)
{
    printf("    '%s '*) offers='", command->name);
    for (guint i = 0; i < options->len; i++) {
        g_autofree char *name = option_name(options->pdata[i]);

        printf(" --%s", name);
    }
    printf("' ;;\n");
}

static void bash_word(const char *group, const char *word, const char *summary)
{
    (void)summary;
    printf("    [[ $before == '%s' ]] && offers+=' %s'\n", group, word);
}

static void zsh_options(const struct command *command, const GPtrArray *options)
{
    printf("'%s '*)\n    shift %d words; (( CURRENT -= %d ))\n    _arguments -S", command->name,
           strchr(command->name, ' ') ? 2 : 1, strchr(command->name, ' ') ? 2 : 1);
    for (guint i = 0; i < options->len; i++) {
        const struct parameter *option = options->pdata[i];
        g_autofree char *name = option_name(option);
        g_autoptr(GString) text = g_string_new(option->help);

        g_string_replace(text, "\\", "\\\\", 0);
        g_string_replace(text, "]", "\\]", 0);

        g_autofree char *value =
            option->value_name ? g_strdelimit(g_strdup(option->value_name), ":", ' ') : NULL;
        g_autofree char *entry = value ? g_strdup_printf("*--%s=[%s]:%s:%s", name, text->str, value,
                                                         names_files(value) ? "_files" : " ")
                                       : g_strdup_printf("--%s[%s]", name, text->str);
        g_autofree char *quoted = g_shell_quote(entry);

        printf(" \\\n        %s", quoted);
    }
    puts(" '*:argument:_files'\n    return ;;");
}

static void zsh_word(const char *group, const char *word, const char *summary)
{
    g_autofree char *entry = g_strconcat(word, ":", summary, NULL);
    g_autofree char *quoted = g_shell_quote(entry);

    printf("[[ $before == '%s' ]] && offers+=(%s)\n", group, quoted);
}

static void fish_options(const struct command *command, const GPtrArray *options)
{
    if (names_files(command->arguments))
        printf("complete -c fieldprof -n '__fieldprof_after \"%s *\"' -F\n", command->name);
    for (guint i = 0; i < options->len; i++) {
        const struct parameter *option = options->pdata[i];
        const char *value = names_files(option->value_name) ? " -rF" : " -x";
        g_autofree char *name = option_name(option);
        g_autofree char *help = g_shell_quote(option->help);

        printf("complete -c fieldprof -n '__fieldprof_after \"%s *\"' -l %s%s -d %s\n",
               command->name, name, option->value_name ? value : "", help);
    }
}

static void fish_word(const char *group, const char *word, const char *summary)
{
    g_autofree char *quoted = g_shell_quote(summary);

    printf("complete -c fieldprof -n '__fieldprof_after \"%s \"' -a %s -d %s\n", group, word,
           quoted);
}

static const struct shell shells[] = {
    {
        "bash",
        "_fieldprof() {\n"
        "    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[*]:1:COMP_CWORD-1} offers=\n"
        "    [[ $word == -* && \"$before \" != *' -- '* ]] && case \"$before \" in\n",
        bash_options,
        "    esac\n",
        bash_word,
        "    mapfile -t COMPREPLY < <(compgen -W \"$offers\" -- \"$word\")\n"
        "}\n"
        "complete -o default -F _fieldprof fieldprof\n",
    },
    {
        "zsh",
        "#compdef fieldprof\n"
        "local before=${words[2,CURRENT-1]}\n"
        "local -a offers\n"
        "case \"$before \" in\n",
        zsh_options,
        "esac\n",
        zsh_word,
        "_describe command offers\n",
    },
    {
        "fish",
        "function __fieldprof_after\n"
        "    set -l words (commandline -opc)\n"
        "    string match -q -- $argv[1] \"$words[2..] \"\n"
        "end\n"
        "complete -c fieldprof -f\n",
        fish_options,
        "",
        fish_word,
        "",
    },
};

static void print_script(const struct shell *shell)
{
    g_autoptr(GHashTable) groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    fputs(shell->start, stdout);
    FOR_EACH_COMMAND(command)
    {
        g_autoptr(GPtrArray) options = command_options(command, true);

        shell->options(command, options);
    }
    fputs(shell->middle, stdout);
    FOR_EACH_COMMAND(command)
    {
        g_auto(GStrv) words = g_strsplit(command->name, " ", 2);

        if (g_hash_table_add(groups, g_strdup(words[0])))
            shell->word("", words[0], words[1] ? "A group of commands" : command->summary);
        if (words[1])
            shell->word(words[0], words[1], command->summary);
    }
    fputs(shell->end, stdout);
}

bool completion_print(const char *shell, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(shells); i++) {
        if (strcmp(shells[i].name, shell) == 0) {
            print_script(&shells[i]);
            return true;
        }
    }
    return refuse(error, ERROR_BAD_INPUT, "there are completions for bash, zsh and fish, not %s",
                  shell);
}
