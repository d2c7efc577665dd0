#include "server/store/sql_stack_text.h"

#include "server/store/resolver.h"
#include "server/store/sql_rows.h"

struct speller {
    struct database *database;
    struct resolver *resolver;
};

static void spell_stack(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    struct speller *speller = sqlite3_user_data(call);
    uint32_t stack = sqlite3_value_int64(arguments[0]);
    g_autoptr(GError) error = NULL;

    (void)count;
    if (!speller->resolver || resolver_room(speller->resolver) == 0) {
        g_clear_pointer(&speller->resolver, resolver_free);
        speller->resolver = resolver_new(GROUP_BY_NAME, 0, DEFAULT_MEMORY_BUDGET);
    }

    uint32_t node = id_map_get(&speller->resolver->stacks, stack)
                        ?: resolver_load(speller->resolver, speller->database, stack);

    if (!database_check(speller->database, &error))
        sqlite3_result_error(call, error->message, -1);
    else if (node != ROOT_NODE)
        sql_give_stack(call, speller->resolver->tree, node);
}

bool sql_stack_text_add(sqlite3 *connection)
{
    static struct speller speller;

    speller.database = database_over(connection);
    return sqlite3_create_function(connection, "stack_text", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC,
                                   &speller, spell_stack, NULL, NULL) == SQLITE_OK &&
           sqlite3_exec(connection,
                        "CREATE TEMP VIEW callstacks AS SELECT product, version, channel, process, "
                        "thread, \"trigger\", metric, stack_text(key) AS stack, value, unit "
                        "FROM stack_values",
                        NULL, NULL, NULL) == SQLITE_OK;
}
