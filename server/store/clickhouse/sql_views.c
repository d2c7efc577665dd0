/* A constant that a label or the metric must equal narrows what is fetched. Each such plan is
 * fetched once, and SQLite checks every row again. */
#include "server/store/clickhouse/sql_views.h"

#include "server/store/clickhouse/view_rows.h"
#include "server/store/instance.h"
#include "server/store/sql_rows.h"
#include "server/store/sql_tables.h"

#define SHARED                                                                                     \
    "CREATE TABLE x (product TEXT, version TEXT, channel TEXT, process TEXT, "                     \
    "thread TEXT, \"trigger\" TEXT, metric TEXT, "
#define ALL_ROWS 100000

enum view_column {
    VIEW_TEXT = GROUP_METRIC + 1, /* the stack, or the function */
    VIEW_SELF,
    VIEW_TOTAL, /* of functions only; the unit is last */
};

struct constants {
    char *texts[GROUP_METRIC + 1];
    struct view *view;
};

struct view_table {
    sqlite3_vtab base;
    bool by_function;
    struct snapshot *snapshot;
    GPtrArray *plans; /* struct constants */
};

struct view_cursor {
    sqlite3_vtab_cursor base;
    const struct view *view;
    guint row;
};

static void constants_free(void *data)
{
    struct constants *constants = data;

    for (size_t i = 0; i < G_N_ELEMENTS(constants->texts); i++)
        g_free(constants->texts[i]);
    g_clear_pointer(&constants->view, view_free);
    g_free(constants);
}

static int connect_view(sqlite3 *connection, void *unused, int count, const char *const *names,
                        sqlite3_vtab **result, char **message)
{
    struct view_table table = {.by_function = strcmp(names[0], "functions") == 0};
    int status = sqlite3_declare_vtab(
        connection, table.by_function ? SHARED "function TEXT, self INT, total INT, unit TEXT)"
                                      : SHARED "stack TEXT, value INT, unit TEXT)");

    (void)unused;
    (void)count;
    (void)message;
    if (status == SQLITE_OK) {
        table.plans = g_ptr_array_new_with_free_func(constants_free);
        *result = g_memdup2(&table, sizeof table);
    }
    return status;
}

static int disconnect_view(sqlite3_vtab *base)
{
    struct view_table *table = (struct view_table *)base;

    g_ptr_array_unref(table->plans);
    snapshot_free(table->snapshot);
    g_free(table);
    return SQLITE_OK;
}

static int plan_view(sqlite3_vtab *base, sqlite3_index_info *query)
{
    struct view_table *table = (struct view_table *)base;
    struct constants *constants = g_new0(struct constants, 1);

    for (int i = 0; i < query->nConstraint; i++) {
        int column = query->aConstraint[i].iColumn;
        sqlite3_value *value = NULL;

        if (query->aConstraint[i].op == SQLITE_INDEX_CONSTRAINT_EQ && column >= 0 &&
            column <= GROUP_METRIC && query->aConstraint[i].usable && !constants->texts[column] &&
            g_ascii_strcasecmp(sqlite3_vtab_collation(query, i), "BINARY") == 0 &&
            sqlite3_vtab_rhs_value(query, i, &value) == SQLITE_OK &&
            sqlite3_value_type(value) == SQLITE_TEXT)
            constants->texts[column] = g_strdup((const char *)sqlite3_value_text(value));
    }
    query->idxNum = (int)table->plans->len;
    query->estimatedCost = ALL_ROWS;
    g_ptr_array_add(table->plans, constants);
    return SQLITE_OK;
}

static struct view *fetch(struct view_table *table, const struct constants *constants,
                          GError **error)
{
    g_autoptr(Selector) selector = selector_parse(NULL, NULL);
    const char *metric = constants->texts[GROUP_METRIC];

    if (!table->snapshot)
        table->snapshot = sql_tables_snapshot(error);
    if (!table->snapshot)
        return NULL;
    for (int i = 0; i < GROUP_METRIC; i++)
        if (constants->texts[i])
            selector_require(selector, view_labels[i], constants->texts[i], NULL);
    return view_read(table->snapshot->inquiry,
                     &(struct selection){.selector = selector, .metric = metric},
                     table->by_function, error);
}

static int start_view(sqlite3_vtab_cursor *base, int plan, const char *unused, int count,
                      sqlite3_value **values)
{
    struct view_table *table = (struct view_table *)base->pVtab;
    struct constants *constants = table->plans->pdata[plan];
    GError *error = NULL;

    (void)unused;
    (void)count;
    (void)values;
    constants->view = constants->view ?: fetch(table, constants, &error);
    *(struct view_cursor *)base = (struct view_cursor){*base, constants->view, 0};
    return sql_tables_status(base->pVtab, error);
}

static int open_view(sqlite3_vtab *table, sqlite3_vtab_cursor **result)
{
    (void)table;
    *result = g_malloc0(sizeof(struct view_cursor));
    return SQLITE_OK;
}

static int close_view(sqlite3_vtab_cursor *cursor)
{
    g_free(cursor);
    return SQLITE_OK;
}

static int next_in_view(sqlite3_vtab_cursor *cursor)
{
    ((struct view_cursor *)cursor)->row++;
    return SQLITE_OK;
}

static int view_has_ended(sqlite3_vtab_cursor *base)
{
    const struct view_cursor *cursor = (const struct view_cursor *)base;

    return !cursor->view || cursor->row >= cursor->view->rows->len;
}

static int give_view_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
    const struct view *view = ((struct view_cursor *)base)->view;
    const struct view_row *row =
        &g_array_index(view->rows, struct view_row, ((struct view_cursor *)base)->row);
    const struct view_group *group = &g_array_index(view->groups, struct view_group, row->group);
    bool by_function = ((struct view_table *)base->pVtab)->by_function;

    if (column <= GROUP_METRIC)
        sqlite3_result_text(result, group->texts[column], -1, SQLITE_STATIC);
    else if (column == VIEW_TEXT && by_function)
        sqlite3_result_text(result, view->tree->frames[row->item].name, -1, SQLITE_STATIC);
    else if (column == VIEW_TEXT)
        sql_give_stack(result, view->tree, row->item);
    else if (column == VIEW_SELF || (column == VIEW_TOTAL && by_function))
        sqlite3_result_int64(result,
                             (column == VIEW_SELF ? row->self : row->total) / group->divisor);
    else
        sqlite3_result_text(result, group->texts[GROUP_UNIT], -1, SQLITE_STATIC);
    return SQLITE_OK;
}

static int give_view_row_id(sqlite3_vtab_cursor *cursor, sqlite3_int64 *id)
{
    *id = ((struct view_cursor *)cursor)->row;
    return SQLITE_OK;
}

static bool seek_profile(struct row *row)
{
    static const struct labels none;

    row->labels = &none;
    row->node = NO_NODE;
    row->thread = NO_THREAD;
    return row->index == 0;
}

static void profile_value(const struct row *row, int own_column, sqlite3_context *result)
{
    if (own_column == 0 || row->profile->startup_ns)
        sqlite3_result_int64(result, own_column == 0 ? row->profile->duration_ns
                                                     : row->profile->startup_ns);
}

bool sql_views_add(sqlite3 *connection)
{
    static const struct row_kind profile_rows = {
        .name = "profile_heads",
        .own_columns = "duration INTEGER, startup INTEGER",
        .seek = seek_profile,
        .own_value = profile_value,
    };
    static const sqlite3_module module = {
        .xConnect = connect_view,
        .xBestIndex = plan_view,
        .xDisconnect = disconnect_view,
        .xOpen = open_view,
        .xClose = close_view,
        .xFilter = start_view,
        .xNext = next_in_view,
        .xEof = view_has_ended,
        .xColumn = give_view_column,
        .xRowid = give_view_row_id,
    };

    return sqlite3_create_module(connection, "callstacks", &module, NULL) == SQLITE_OK &&
           sqlite3_create_module(connection, "functions", &module, NULL) == SQLITE_OK &&
           sql_tables_add_kind(connection, &profile_rows) &&
           sqlite3_exec(connection,
                        "CREATE VIEW profiles AS SELECT profile AS id, time, product, version, "
                        "channel, process, \"trigger\", install, run, duration, startup "
                        "FROM profile_heads",
                        NULL, NULL, NULL) == SQLITE_OK;
}
