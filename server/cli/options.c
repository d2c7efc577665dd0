/* Not getopt_long(): it takes any prefix for an option, so --to would quietly mean --token. */
#include "server/cli/options.h"

#include "server/cli/store_options.h"

#include <string.h>

static const struct parameter client_options[] = {
    {"url", "URL", "A running collector, in place of --db (or set FIELDPROF_URL)"},
    {"token", "TOKEN", "Its token (or set FIELDPROF_TOKEN, which other users can't see)"},
    {"ca_file", "FILE", "The certificates to verify it with (or set FIELDPROF_CA_FILE)"},
    {"help", NULL, "Describe the command"},
    {0},
};

const struct parameter *const common_options[] = {store_options, client_options, NULL};

char *option_name(const struct parameter *option)
{
    return g_strdelimit(g_strdup(option->name), "_", '-');
}

char option_letter(const struct parameter *option)
{
    static const struct {
        const char *name;
        char letter;
    } letters[] = {{"help", 'h'}, {"limit", 'n'}, {"output", 'o'}, {"q", 'q'}};

    for (size_t i = 0; i < G_N_ELEMENTS(letters); i++)
        if (strcmp(option->name, letters[i].name) == 0)
            return letters[i].letter;
    return 0;
}

const struct operation *operation_named(const char *name)
{
    g_auto(GStrv) parts = g_strsplit(name, " ", 2);
    g_autoptr(GHashTable) unused = parameters_new();
    const struct operation *operation = api_find(parts[0], parts[1], unused, NULL);

    if (!operation)
        g_error("there is no operation %s", name);
    return operation;
}

static gboolean has_name(const void *option, const void *name)
{
    return strcmp(((const struct parameter *)option)->name, name) == 0;
}

static void add_options(GPtrArray *options, const struct command *command,
                        const struct parameter *list)
{
    for (; list && list->name; list++) {
        bool taken = g_ptr_array_find_with_equal_func(options, list->name, has_name, NULL);

        for (size_t i = 0; i < MAX_NAMED_ARGUMENTS; i++)
            taken |= g_strcmp0(command->argument_parameters[i], list->name) == 0;
        if (!taken)
            g_ptr_array_add(options, (void *)list);
    }
}

GPtrArray *command_options(const struct command *command, bool with_common)
{
    const struct operation *operation =
        command->operation ? operation_named(command->operation) : NULL;
    GPtrArray *options = g_ptr_array_new();

    for (size_t i = 0; i < MAX_OPTION_LISTS; i++)
        add_options(options, command, command->options[i]);
    for (size_t i = 0; operation && i < MAX_PARAMETER_LISTS; i++)
        add_options(options, command, operation->parameters[i]);
    if (command->show)
        add_options(options, command, json_options);
    for (size_t i = 0; with_common && common_options[i]; i++)
        add_options(options, command, common_options[i]);
    return options;
}

/* Finds the option that a word starts with, and any value that is joined to it. */
static const struct parameter *find_option(const GPtrArray *options, const char *word,
                                           const char **value)
{
    bool is_long = word[1] == '-';
    const char *end = is_long ? strchrnul(word, '=') : word + 2;
    g_autofree char *name = g_strdelimit(g_strndup(word + 2, end - word - 2), "-", '_');

    *value = *end ? end + (*end == '=') : NULL;
    for (guint i = 0; i < options->len; i++) {
        const struct parameter *option = options->pdata[i];

        if (is_long ? has_name(option, name) : option_letter(option) == word[1])
            return option;
    }
    return NULL;
}

static void record_value(struct invocation *invocation, const char *name, const char *value)
{
    GPtrArray *values = g_hash_table_lookup(invocation->repeats, name);

    if (!values) {
        values = g_ptr_array_new_null_terminated(1, NULL, TRUE);
        g_hash_table_insert(invocation->repeats, (char *)name, values);
    }
    g_ptr_array_add(values, (char *)value);
    parameters_set(invocation->given.parameters, name, value);
}

/* Reads the option at `*words`, and leaves that at the last word which it took. */
static bool read_option(struct invocation *invocation, const GPtrArray *options,
                        char *const **words, GError **error)
{
    const char *word = **words;
    const char *value = NULL;
    const struct parameter *option = find_option(options, word, &value);
    int length = (int)strcspn(word, "=");

    if (!option)
        return refuse(error, ERROR_BAD_INPUT, "%s has no option %.*s", invocation->command->name,
                      length, word);
    if (!option->value_name && value)
        return refuse(error, ERROR_BAD_INPUT, "%.*s takes no value", length, word);
    if (option->value_name && !value) {
        value = *++*words;
        if (!value)
            return refuse(error, ERROR_BAD_INPUT, "%s needs a value: %s", word, option->value_name);
    }
    record_value(invocation, option->name, value ? value : "true");
    return true;
}

/* Holds the count of arguments against a pattern such as "FUNCTION [SELECTOR]". */
static bool check_arguments(const struct invocation *invocation, GError **error)
{
    const struct command *command = invocation->command;
    const char *pattern = command->arguments ? command->arguments : "";
    g_auto(GStrv) words = g_strsplit(pattern, " ", 0);
    size_t most = 0;
    bool optional = false;

    for (char **word = words; *word; word++) {
        if (**word == '-' || g_str_has_prefix(*word, "[-"))
            continue;
        optional |= **word == '[';
        if (!optional && most >= invocation->argument_count)
            return refuse(error, ERROR_BAD_INPUT, "%s needs %s", command->name, *word);
        most++;
    }
    if (invocation->argument_count <= most || strstr(pattern, "..."))
        return true;
    return refuse(error, ERROR_BAD_INPUT, "\"%s\" is one argument too many%s",
                  invocation->arguments[most],
                  strstr(pattern, "SELECTOR") ? "; join a selector's matchers with commas" : "");
}

bool invocation_parse(struct invocation *invocation, const struct command *command,
                      char *const *words, GError **error)
{
    g_autoptr(GPtrArray) options = command_options(command, true);
    bool options_ended = false;

    *invocation = (struct invocation){
        .command = command,
        .arguments = g_new0(char *, g_strv_length((char **)words) + 1),
        .given.parameters = parameters_new(),
        .repeats =
            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref),
    };
    for (; *words; words++) {
        if (options_ended || (*words)[0] != '-' || !(*words)[1] || strchr(*words, '\n')) {
            invocation->arguments[invocation->argument_count++] = *words;
            options_ended |= command->takes_command_line;
        } else if (strcmp(*words, "--") == 0) {
            options_ended = true;
        } else if (!read_option(invocation, options, &words, error)) {
            return false;
        }
    }
    for (size_t i = 0; i < MIN(MAX_NAMED_ARGUMENTS, invocation->argument_count); i++)
        if (command->argument_parameters[i])
            record_value(invocation, command->argument_parameters[i], invocation->arguments[i]);
    return invocation_switch(invocation, "help") || check_arguments(invocation, error);
}

void invocation_clear(struct invocation *invocation)
{
    g_free(invocation->arguments);
    g_clear_pointer(&invocation->given.parameters, g_hash_table_unref);
    g_clear_pointer(&invocation->repeats, g_hash_table_unref);
}
