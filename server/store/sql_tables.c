/* Constraints on the profile, its time and its labels become a selection, so that only matching
 * profiles are unpacked. The selection may be wider than they are: SQLite checks each row again. */
#include "server/store/sql_tables.h"

#include "server/profile/time_text.h"
#include "server/store/sql_feed.h"
#include "server/store/sql_rows.h"

#include <string.h>

#define DATE_LENGTH 10
#define ALL_ROWS 1e9
#define ROWS_OF_A_PROFILE 300
#define NARROWING 4

const char sql_schema_statement[] =
    "SELECT column1, column2, (SELECT json_group_array(name) FROM pragma_table_info(column1))"
    " FROM (VALUES"
    " ('functions', 'Each function''s own and total value over all time, by labels and metric'),"
    " ('callstacks', 'Each stack''s value over all time, by labels and metric'),"
    " ('profiles', 'A row for each profile'),"
    " ('samples', 'A row for each sample; samples(''SELECTOR'') selects by any label'),"
    " ('markers', 'A row for each marker; markers(''SELECTOR'') selects by any label'))";

/* A plan has one letter for each of xFilter's arguments: a column's, or one of these. */
enum {
    PLAN_FROM = '>',
    PLAN_UNTIL = '<',
    PLAN_FIRST_COLUMN = 'A',
};

struct table {
    sqlite3_vtab base;
    const struct row_kind *kind;
};

struct scan {
    sqlite3_vtab_cursor base;
    const struct row_kind *kind;
    struct snapshot *snapshot;
    struct selector *selector;
    struct profile_id profile;
    struct feed *feed;
    struct row row;
};

static struct store_options store_settings;
static struct store *store;

struct snapshot *sql_tables_snapshot(GError **error)
{
    if (!store)
        store = store_open(&store_settings, error);
    return store ? store_snapshot(store, error) : NULL;
}

int sql_tables_status(sqlite3_vtab *table, GError *error)
{
    if (!error)
        return SQLITE_OK;
    sqlite3_free(table->zErrMsg);
    table->zErrMsg = sqlite3_mprintf("%s", error->message);

    int status = error->code < ERROR_INTERNAL ? SQLITE_ERROR : SQLITE_ABORT;

    if (error->code == ERROR_UNAVAILABLE)
        status = SQLITE_BUSY;
    g_error_free(error);
    return status;
}

static int connect_table(sqlite3 *connection, void *kind, int count, const char *const *arguments,
                         sqlite3_vtab **result, char **message)
{
    g_autofree char *declaration = row_declaration(kind);
    int status = sqlite3_declare_vtab(connection, declaration);

    (void)count;
    (void)arguments;
    (void)message;
    if (status == SQLITE_OK)
        *result = g_memdup2(&(struct table){.kind = kind}, sizeof(struct table));
    return status;
}

static int disconnect_table(sqlite3_vtab *table)
{
    g_free(table);
    return SQLITE_OK;
}

/* Or 0, for a constraint that no selection can stand for. */
static char plan_letter(sqlite3_index_info *query, int index)
{
    int column = query->aConstraint[index].iColumn;
    int comparison = query->aConstraint[index].op;

    if (g_ascii_strcasecmp(sqlite3_vtab_collation(query, index), "BINARY") != 0)
        return 0;
    if (column == COLUMN_TIME &&
        (comparison == SQLITE_INDEX_CONSTRAINT_GT || comparison == SQLITE_INDEX_CONSTRAINT_GE))
        return PLAN_FROM;
    if (column == COLUMN_TIME &&
        (comparison == SQLITE_INDEX_CONSTRAINT_LT || comparison == SQLITE_INDEX_CONSTRAINT_LE))
        return PLAN_UNTIL;
    if (comparison == SQLITE_INDEX_CONSTRAINT_EQ && column >= 0 &&
        (column < COLUMN_LABELS || column == COLUMN_SELECTOR))
        return (char)(PLAN_FIRST_COLUMN + column);
    return 0;
}

static int plan_scan(sqlite3_vtab *table, sqlite3_index_info *query)
{
    g_autoptr(GString) plan = g_string_new(NULL);
    double rows = ALL_ROWS;

    for (int i = 0; i < query->nConstraint; i++) {
        char letter = plan_letter(query, i);
        bool is_selector = letter == PLAN_FIRST_COLUMN + COLUMN_SELECTOR;

        if (is_selector && !query->aConstraint[i].usable)
            return SQLITE_CONSTRAINT;
        if (!letter || !query->aConstraint[i].usable)
            continue;
        g_string_append_c(plan, letter);
        query->aConstraintUsage[i].argvIndex = (int)plan->len;
        query->aConstraintUsage[i].omit = is_selector;
        rows = letter == PLAN_FIRST_COLUMN + COLUMN_PROFILE ? ROWS_OF_A_PROFILE : rows / NARROWING;
    }
    query->idxNum = (int)((struct table *)table)->kind->parts;
    if ((query->idxNum & PARTS_SAMPLES) && (query->colUsed & (1U << COLUMN_START)))
        query->idxNum |= PARTS_TIMES;
    query->idxStr = sqlite3_mprintf("%s", plan->str);
    query->needToFreeIdxStr = true;
    query->estimatedCost = rows;
    query->estimatedRows = (sqlite3_int64)rows;
    return query->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **result)
{
    struct scan *cursor = g_new0(struct scan, 1);

    cursor->kind = ((struct table *)table)->kind;
    *result = &cursor->base;
    return SQLITE_OK;
}

static void end_scan(struct scan *cursor)
{
    row_clear(&cursor->row);
    g_clear_pointer(&cursor->feed, feed_free);
    g_clear_pointer(&cursor->selector, selector_free);
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
    struct scan *cursor = (struct scan *)base;

    end_scan(cursor);
    g_clear_pointer(&cursor->snapshot, snapshot_free);
    g_free(cursor);
    return SQLITE_OK;
}

/* Times compare as text, so only the date that a bound starts with is sure to mean a moment. */
static void narrow_time(struct selection *selection, char letter, const char *text)
{
    g_autofree char *date = g_strndup(text, DATE_LENGTH);
    int64_t day_ns = 0;

    if (!g_regex_match_simple("^2\\d{3}-\\d\\d-\\d\\d$", date, 0, 0) ||
        !time_parse(date, &day_ns, NULL) || day_ns > INT64_MAX - NS_PER_DAY)
        return;
    if (letter != PLAN_UNTIL)
        selection->from_ns = MAX(selection->from_ns, day_ns);
    if (letter != PLAN_FROM && (!selection->until_ns || day_ns + NS_PER_DAY < selection->until_ns))
        selection->until_ns = day_ns + NS_PER_DAY;
}

static bool read_plan(struct scan *cursor, const char *plan, sqlite3_value **values,
                      struct selection *selection, GError **error)
{
    const char *argument = strchr(plan, PLAN_FIRST_COLUMN + COLUMN_SELECTOR);

    if (argument && strchr(argument + 1, *argument))
        return refuse(error, ERROR_BAD_INPUT, "%s takes one selector", cursor->kind->name);
    selection->selector = cursor->selector = selector_parse(
        argument ? (const char *)sqlite3_value_text(values[argument - plan]) : NULL, error);
    for (size_t i = 0; cursor->selector && plan[i]; i++) {
        int column = plan[i] - PLAN_FIRST_COLUMN;
        const char *text = sqlite3_value_type(values[i]) == SQLITE_TEXT
                               ? (const char *)sqlite3_value_text(values[i])
                               : NULL;

        if (!text || column == COLUMN_SELECTOR)
            continue;
        if (column == COLUMN_PROFILE) {
            cursor->profile = profile_id_from_text(text);
            selection->profile = &cursor->profile;
        } else if (column < COLUMN_FIRST_LABEL) {
            narrow_time(selection, plan[i], text);
        } else {
            selector_require(cursor->selector, label_column_names[column - COLUMN_FIRST_LABEL],
                             text, NULL);
        }
    }
    return cursor->selector;
}

static int settle(struct scan *cursor)
{
    GError *error = NULL;

    while (!cursor->row.profile || !cursor->kind->seek(&cursor->row)) {
        row_clear(&cursor->row);
        cursor->row.profile = feed_next(cursor->feed, &error);
        if (!cursor->row.profile)
            break;
    }
    return sql_tables_status(cursor->base.pVtab, error);
}

static int start_scan(sqlite3_vtab_cursor *base, int parts, const char *plan, int count,
                      sqlite3_value **values)
{
    struct scan *cursor = (struct scan *)base;
    struct selection selection = {0};
    GError *error = NULL;

    (void)count;
    end_scan(cursor);
    if (!cursor->snapshot)
        cursor->snapshot = sql_tables_snapshot(&error);
    if (cursor->snapshot && read_plan(cursor, plan, values, &selection, &error))
        cursor->feed = feed_new(cursor->snapshot, &selection, parts, &error);
    return cursor->feed ? settle(cursor) : sql_tables_status(cursor->base.pVtab, error);
}

static int next_row(sqlite3_vtab_cursor *base)
{
    ((struct scan *)base)->row.index++;
    return settle((struct scan *)base);
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
    return !((struct scan *)base)->row.profile;
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
    struct scan *cursor = (struct scan *)base;

    row_value(cursor->kind, &cursor->row, column, result);
    return SQLITE_OK;
}

static int give_row_id(sqlite3_vtab_cursor *base, sqlite3_int64 *id)
{
    *id = row_id(&((struct scan *)base)->row);
    return SQLITE_OK;
}

bool sql_tables_add_kind(sqlite3 *connection, const struct row_kind *kind)
{
    static const sqlite3_module module = {
        .xConnect = connect_table,
        .xBestIndex = plan_scan,
        .xDisconnect = disconnect_table,
        .xOpen = open_cursor,
        .xClose = close_cursor,
        .xFilter = start_scan,
        .xNext = next_row,
        .xEof = is_at_end,
        .xColumn = give_column,
        .xRowid = give_row_id,
    };

    return sqlite3_create_module(connection, kind->name, &module, (void *)kind) == SQLITE_OK;
}

bool sql_tables_add(sqlite3 *connection, const char *path)
{
    store_settings =
        (struct store_options){.path = path, .read_only = true, .leave_unshipped = true};
    return sql_tables_add_kind(connection, &sample_rows) &&
           sql_tables_add_kind(connection, &marker_rows);
}
