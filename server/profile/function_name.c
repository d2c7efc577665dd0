#include "server/profile/function_name.h"

#include <glib.h>
#include <string.h>

#define ANY_ARGUMENTS "<...>"
#define LONGEST_SHOWN_WHOLE 100

/* The length of what starts here, if it holds angle brackets that don't nest; otherwise 1. */
static size_t token_length(const char *text)
{
    static const char *const operators[] = {"<=>", "<<", ">>", "->", "<", ">"};

    if (g_str_has_prefix(text, "->"))
        return strlen("->");
    if (!g_str_has_prefix(text, "operator"))
        return 1;
    for (size_t i = 0; i < G_N_ELEMENTS(operators); i++)
        if (g_str_has_prefix(text + strlen("operator"), operators[i]))
            return strlen("operator") + strlen(operators[i]);
    return 1;
}

/* Just past the bracket that closes the one at `text`, or NULL. */
static const char *end_of_arguments(const char *text)
{
    for (size_t depth = 0; *text; text += token_length(text)) {
        depth += *text == '<';
        if (*text == '>' && --depth == 0)
            return text + 1;
    }
    return NULL;
}

static char *outline(const char *name)
{
    GString *text = g_string_new(NULL);

    for (const char *at = name, *next = NULL; *at; at = next) {
        /* Rust's `<Type as Trait>::method` starts with a bracket that holds no arguments. */
        bool opens = *at == '<' && at != name;

        next = opens ? end_of_arguments(at) : at + token_length(at);
        if (!next)
            return g_string_free(g_string_append(text, at), false);
        if (opens)
            g_string_append(text, ANY_ARGUMENTS);
        else
            g_string_append_len(text, at, next - at);
    }
    return g_string_free(text, false);
}

char *function_brief(const char *name)
{
    return strlen(name) > LONGEST_SHOWN_WHOLE ? outline(name) : g_strdup(name);
}

bool function_is_meant(const char *wanted, const char *name)
{
    if (*wanted != *name)
        return false;
    if (strcmp(wanted, name) == 0)
        return true;

    const char *arguments = strstr(wanted, ANY_ARGUMENTS);

    if (!arguments || strncmp(wanted, name, arguments - wanted + 1) != 0)
        return false;

    g_autofree char *outlined = outline(name);

    return strcmp(wanted, outlined) == 0;
}
