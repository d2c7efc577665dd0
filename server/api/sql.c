/* The operations on users' SQL. */
#include "server/api/json_text.h"
#include "server/api/request.h"
#include "server/store/sql_process.h"
#include "server/store/sql_tables.h"

#include <string.h>

#define DEFAULT_SECONDS 15
#define MAX_READER_SECONDS 60
#define MAX_ADMIN_SECONDS 3600

static const struct parameter sql_parameters[] = {
    {"limit", "N", "Leave out the rows after this many; 0, the default, gives all"},
    {"timeout", "SECONDS", "Give up after this long (default 15; at most 60 with a read token)"},
    {0},
};

static bool answer_sql(struct store *store, const struct api_request *request,
                       struct api_reply *reply, GError **error)
{
    size_t longest = request->caller.roles & ROLE_ADMIN ? MAX_ADMIN_SECONDS : MAX_READER_SECONDS;
    size_t seconds = DEFAULT_SECONDS;
    struct sql_limits limits = {0};

    if (!request_count(request, "limit", &limits.rows, error) ||
        !request_count(request, "timeout", &seconds, error))
        return false;
    if (seconds == 0 || seconds > longest)
        return refuse(error, ERROR_BAD_INPUT, "timeout takes from 1 to %zu seconds", longest);
    if (!request->body)
        return refuse(error, ERROR_BAD_INPUT, "there is no statement");
    limits.seconds = seconds;
    reply->bytes = sql_run(store, request->body, &limits, error);
    reply->content_type = JSON_CONTENT_TYPE;
    return reply->bytes;
}

static bool describe_sql_schema(struct store *store, const struct api_request *request,
                                struct api_reply *reply, GError **error)
{
    g_autoptr(GBytes) statement =
        g_bytes_new_static(sql_schema_statement, strlen(sql_schema_statement));
    g_autoptr(GBytes) text =
        sql_run(store, statement, &(struct sql_limits){.seconds = DEFAULT_SECONDS}, error);

    (void)request;
    if (!text)
        return false;

    json_auto_t *result = json_from_text(text);
    json_t *tables = json_array();
    json_t *row = NULL;
    size_t i = 0;

    json_array_foreach (json_object_get(result, "rows"), i, row)
        json_array_append_new(
            tables, json_pack("{sO sO so}", "name", json_array_get(row, 0), "description",
                              json_array_get(row, 1), "columns",
                              json_loads(json_string_value(json_array_get(row, 2)), 0, NULL)));
    reply->json = json_pack("{so}", "tables", tables);
    return true;
}

const struct operation sql_operations[] = {
    {
        .method = "POST",
        .path = "sql",
        .role = ROLE_READ,
        .summary = "Run a SELECT on the profile data",
        .body = "One statement, in SQLite's dialect",
        .parameters = {sql_parameters},
        .run = answer_sql,
    },
    {
        .method = "GET",
        .path = "sql/schema",
        .role = ROLE_READ,
        .summary = "The tables that SQL can read, and their columns",
        .run = describe_sql_schema,
    },
    {0},
};
