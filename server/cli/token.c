#include "server/api/token.h"
#include "server/cli/client.h"
#include "server/cli/output.h"

#define DATE_LENGTH 10

static void show_secret(struct invocation *invocation, const json_t *reply)
{
    (void)invocation;
    print_line(stdout, "%s", member_text(reply, "token"));
}

static void add_limits_cell(struct table *table, const json_t *token)
{
    g_autoptr(GString) text = g_string_new(NULL);

    if (*member_text(token, "product"))
        g_string_append_printf(text, ", product %s", member_text(token, "product"));
    if (member_number(token, "rate") > 0)
        g_string_append_printf(text, ", %g/s", member_number(token, "rate"));
    if (member_integer(token, "max_body"))
        g_string_append_printf(text, ", %s",
                               readable_value(member_number(token, "max_body"), "bytes").text);
    if (member_integer(token, "label_quota"))
        g_string_append_printf(
            text, ", %s a day",
            readable_count(member_integer(token, "label_quota"), "label set").text);
    table_cell(table, "%s", text->len ? text->str + strlen(", ") : "");
}

static void show_tokens(struct invocation *invocation, const json_t *reply)
{
    json_t *tokens = json_object_get(reply, "tokens");
    json_t *token = NULL;
    size_t i = 0;

    (void)invocation;
    if (json_array_size(tokens) == 0) {
        print_line(stdout, "There are no tokens, so a collector serves its own machine only.");
        return;
    }

    struct table *table = table_new("ID|ROLE|NAME|CREATED|REVOKED|LIMITS");

    json_array_foreach (tokens, i, token) {
        table_cell(table, "%s", member_text(token, "id"));
        table_cell(table, "%s", member_text(token, "role"));
        table_cell(table, "%s", member_text(token, "name"));
        table_cell(table, "%.*s", DATE_LENGTH, member_text(token, "created"));
        table_cell(table, "%.*s", DATE_LENGTH, member_text(token, "revoked"));
        add_limits_cell(table, token);
    }
    table_finish(table, stdout);
}

static void show_revoked(struct invocation *invocation, const json_t *reply)
{
    (void)invocation;
    print_line(stdout, "Revoked the %s token %s.", member_text(reply, "role"),
               member_text(reply, "id"));
}

static bool run_revoke(struct invocation *invocation, GError **error)
{
    /* Only the id is sent, so that no proxy logs the secret. */
    if (g_str_has_prefix(invocation->arguments[0], TOKEN_PREFIX)) {
        g_autofree char *id = token_hash(invocation->arguments[0]);

        id[TOKEN_ID_DIGITS] = '\0';
        parameters_set(invocation->given.parameters, "id", id);
    }
    return invocation_ask_and_show(invocation, error);
}

const struct command token_commands[] = {
    {
        .name = "token add",
        .summary = "Make a token, and print it",
        .description =
            "Only its hash is kept, so this is the one time that it is shown. It works at once. "
            "From the first token on, a collector asks every client for one.\n"
            "An upload key ships inside a product, so treat it as public. Each profile has its "
            "key's id in the label upload_key.",
        .examples = "fieldprof token add --role upload --product editor\n"
                    "fieldprof token add --role read --name dashboard",
        .operation = "POST tokens",
        .show = show_secret,
    },
    {
        .name = "token list",
        .summary = "List the tokens",
        .operation = "GET tokens",
        .show = show_tokens,
    },
    {
        .name = "token revoke",
        .arguments = "ID",
        .summary = "Revoke a token",
        .description = "The argument is the id that `token list` shows, or the token itself. "
                       "Revoking the last token does not reopen a collector.",
        .operation = "DELETE tokens/{id}",
        .argument_parameters = {"id"},
        .show = show_revoked,
        .run = run_revoke,
    },
    {0},
};
