#include "server/store/clickhouse/outbox.h"

#include "server/profile/time_text.h"
#include "server/store/clickhouse/batch.h"
#include "server/store/clickhouse/deletion.h"
#include "server/store/clickhouse/records.h"
#include "server/store/clickhouse/tables.h"
#include "server/store/instance.h"
#include "server/store/sweep.h"
#include "server/store/waiting.h"

/* ClickHouse wants few, large inserts. */
#define SHIP_INTERVAL_S 1
#define FLUSH_PATIENCE_S 20

static const char *const outbox_schema[] = {
#include "schema/clickhouse/outbox.inc"
};

struct outbox {
    struct store *store;
    struct cluster *cluster;
    pthread_t thread;
    struct shipping shipping;
    int64_t swept_day;

    pthread_mutex_t records_lock; /* held while copying, and guards `records_mark` */
    uint64_t records_mark;

    struct waiting waiting; /* its lock guards the rest */
    int64_t shipped_row;
    int64_t wanted_row;
    uint64_t rounds;
    GError *failure; /* of the last round */
};

/* The cluster's name, or nothing, and then a line for each server. */
static char *address_text(const struct cluster *cluster)
{
    GString *text = g_string_new(cluster->name);

    for (char **server = cluster->servers; *server; server++)
        g_string_append_printf(text, "\n%s/%s", *server, cluster->database);
    return g_string_free(text, FALSE);
}

static char *stored_address(struct database *database)
{
    sqlite3_stmt *row = database_query(
        database, "SELECT value FROM records WHERE kind = '" RECORDS_OF_FILE "' AND value != ''");
    char *address = database_next(database, row) ? g_strdup(column_text(row, 0)) : NULL;

    sqlite3_reset(row);
    return address;
}

struct cluster *outbox_cluster(struct database *database, GError **error)
{
    g_autofree char *address = stored_address(database);

    if (!database_check(database, error) || !address)
        return NULL;

    g_auto(GStrv) lines = g_strsplit(address, "\n", 0);

    return cluster_new((const char *const *)lines + 1, **lines ? *lines : NULL, error);
}

/* A profile that was deleted may be uploaded anew, so a deletion ends the memory of shipped ids. */
static void store_records(struct transaction *transaction, void *context)
{
    struct database *database = transaction->database;

    for (struct rows *rows = context; rows_next(rows);) {
        g_autofree char *kind = take_string_copy(&rows->cursor);
        g_autofree char *key = take_string_copy(&rows->cursor);
        g_autofree char *value = take_string_copy(&rows->cursor);

        if (rows->cursor.broken)
            continue;
        if (!*value)
            database_run(database, "DELETE FROM records WHERE kind = ? AND key = ?", SQL_TEXT(kind),
                         SQL_TEXT(key));
        else if (database_integer(database,
                                  "INSERT INTO records VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE "
                                  "SET value = ?3 WHERE value != ?3 RETURNING 1",
                                  SQL_TEXT(kind), SQL_TEXT(key), SQL_TEXT(value)) &&
                 strcmp(kind, RECORDS_OF_DELETIONS) == 0)
            database_run(database, "DELETE FROM expired");
    }
}

static void write_locally(struct store *store, struct session *session, write_job *job,
                          void *context)
{
    if (!session->failure)
        writer_run(store->writer, job, context, &session->failure);
}

static void copy_records(struct store *store, struct session *session)
{
    g_auto(Rows) rows = rows_ask(session, "SELECT kind, key, argMax(value, version) FROM records "
                                          "WHERE kind NOT LIKE '.%%' GROUP BY kind, key");
    GError *error = NULL;

    if (!session->failure && !writer_run(store->writer, store_records, &rows, &error)) {
        session_fail(session, error->code, "%s", error->message);
        g_error_free(error);
    }
}

void outbox_copy_records(struct outbox *outbox, struct session *session)
{
    pthread_mutex_lock(&outbox->records_lock);

    uint64_t mark = session_number(
        session, "SELECT sum(cityHash64(key, version)) FROM records WHERE kind NOT LIKE '.%%'");

    if (mark != outbox->records_mark)
        copy_records(outbox->store, session);
    if (!session->failure)
        outbox->records_mark = mark;
    pthread_mutex_unlock(&outbox->records_lock);
}

static void store_address(struct transaction *transaction, void *address)
{
    database_script(transaction->database, outbox_schema[0]);
    /* ClickHouse has them now, and naming frames here would be wasted work. */
    database_run(transaction->database, "DELETE FROM symbols");
    database_run(transaction->database, "DELETE FROM expired");
    database_run(transaction->database,
                 "REPLACE INTO records VALUES ('" RECORDS_OF_FILE "', 'address', ?)",
                 SQL_TEXT(address));
}

bool outbox_attach(struct store *store, struct cluster *cluster, GError **error)
{
    g_autoptr(Snapshot) snapshot = store_snapshot(store, error);

    if (!snapshot)
        return false;

    struct session session = {.cluster = cluster};
    g_autofree char *address = address_text(cluster);
    g_autofree char *former = stored_address(snapshot->database);

    if (g_strcmp0(former, address) == 0)
        return true;
    if (!former && database_integer(snapshot->database, "SELECT 1 FROM profile_heads LIMIT 1"))
        return refuse(error, ERROR_BAD_INPUT,
                      "%s has profiles of its own: copy them to ClickHouse with `fieldprof move`, "
                      "and give this collector a new --db",
                      store->options.path);
    tables_prepare(&session);
    records_offer_file(&session, snapshot->database);
    copy_records(store, &session);
    write_locally(store, &session, store_address, address);
    return session_check(&session, error);
}

/* Drops the parcels that a deletion takes, and returns a list of those that were not dropped. */
static GString *apply_deletions(struct outbox *outbox, struct session *session, GArray *parcels,
                                bool *any)
{
    GString *keys = g_string_new(NULL);
    g_autoptr(Snapshot) snapshot =
        session->failure ? NULL : store_snapshot(outbox->store, &session->failure);

    if (!snapshot)
        return keys;

    struct database *database = snapshot->database;
    g_autoptr(GPtrArray) deletions = deletions_load(
        database,
        database_integer(database, "SELECT unix_ms FROM arrivals ORDER BY id LIMIT 1") * NS_PER_MS);

    for (guint i = 0; deletions->len && i < parcels->len; i++) {
        struct parcel *parcel = &g_array_index(parcels, struct parcel, i);
        int64_t arrival_ms = database_integer(database, "SELECT unix_ms FROM arrivals WHERE id = ?",
                                              SQL_INTEGER(parcel->row));

        if (!deletions_take(deletions, parcel->profile, parcel->kind, arrival_ms * NS_PER_MS))
            continue;
        if (!parcel->dropped)
            list_literal(keys, &parcel->key, sizeof parcel->key);
        parcel->dropped = *any = true;
    }
    session_check_database(session, database);
    return keys;
}

struct shipped {
    int64_t last_row;
    bool met_deletion;
};

/* The ids stay in `expired` for a day or two, so that a repeat here is answered as one. */
static void remove_shipped(struct transaction *transaction, void *context)
{
    const struct shipped *shipped = context;
    struct database *database = transaction->database;
    struct argument last = SQL_INTEGER(shipped->last_row);

    if (!shipped->met_deletion)
        database_run(database,
                     "REPLACE INTO expired SELECT public_id, text, ? FROM profile_heads "
                     "JOIN names ON names.id = product WHERE profile_heads.id <= ?",
                     SQL_INTEGER(time_now_ns() / NS_PER_DAY), last);
    database_run(database, "DELETE FROM profile_heads WHERE id <= ?", last);
    database_run(database, "DELETE FROM profile_bodies WHERE id <= ?", last);
    database_run(database, "DELETE FROM flows WHERE profile <= ?", last);
    database_run(database, "DELETE FROM arrivals WHERE id <= ?", last);
}

/* Returns the last row of the batch, or 0. */
static int64_t ship_batch(struct outbox *outbox, struct session *session, bool *more)
{
    g_autoptr(Snapshot) snapshot =
        session->failure ? NULL : store_snapshot(outbox->store, &session->failure);

    if (!snapshot)
        return 0;

    g_autoptr(GArray) parcels = batch_load(&outbox->shipping, session, snapshot, 0);

    if (!parcels->len)
        return 0;

    struct shipped shipped = {g_array_index(parcels, struct parcel, parcels->len - 1).row, false};

    *more = database_integer(snapshot->database, "SELECT max(id) FROM profile_heads") >
            shipped.last_row;
    g_string_free(apply_deletions(outbox, session, parcels, &shipped.met_deletion), TRUE);

    uint64_t stamp = batch_ship(&outbox->shipping, session, snapshot, parcels);

    g_clear_pointer(&snapshot, snapshot_free);
    /* A deletion that began meanwhile may have passed before the batch landed. */
    outbox_copy_records(outbox, session);

    g_autoptr(GString) late = apply_deletions(outbox, session, parcels, &shipped.met_deletion);

    if (late->len)
        tables_mutate(session, "profiles", "DELETE WHERE stamp = %" PRIu64 " AND key IN (%s)",
                      stamp, late->str);
    write_locally(outbox->store, session, remove_shipped, &shipped);
    return session->failure ? 0 : shipped.last_row;
}

static void forget_old_ids(struct transaction *transaction, void *today)
{
    database_run(transaction->database, "DELETE FROM expired WHERE day < ? - 1",
                 SQL_INTEGER(*(int64_t *)today));
}

/* The file's stacks spare each upload the work of storing them, but only today's are needed. */
static void tidy_daily(struct outbox *outbox, struct session *session)
{
    int64_t today = time_now_ns() / NS_PER_DAY;

    if (today == outbox->swept_day)
        return;
    write_locally(outbox->store, session, forget_old_ids, &today);
    if (!session->failure && sweep(outbox->store, &session->failure) &&
        release_free_pages(outbox->store->writer, &session->failure))
        outbox->swept_day = today;
}

/* Needs the lock, and takes the failure. */
static void publish_round(struct outbox *outbox, int64_t last_row, GError *failure)
{
    if (failure && !outbox->failure && !outbox->cluster->stopping)
        g_warning("uploads wait in %s: %s", outbox->store->options.path, failure->message);
    if (!failure && outbox->failure)
        g_message("shipping to ClickHouse again");
    g_clear_error(&outbox->failure);
    outbox->failure = failure;
    outbox->shipped_row = MAX(outbox->shipped_row, last_row);
    outbox->wanted_row = failure ? 0 : outbox->wanted_row;
    outbox->rounds++;
    pthread_cond_broadcast(&outbox->waiting.changed);
}

static void *ship(void *context)
{
    struct outbox *outbox = context;

    pthread_setname_np(pthread_self(), "shipper");
    while (!outbox->cluster->stopping) {
        struct session session = {.cluster = outbox->cluster};
        struct timespec next_round = waiting_deadline(SHIP_INTERVAL_S);
        bool more = false;

        tables_prepare(&session);
        outbox_copy_records(outbox, &session);

        int64_t last_row = ship_batch(outbox, &session, &more);

        tidy_daily(outbox, &session);
        pthread_mutex_lock(&outbox->waiting.lock);
        publish_round(outbox, last_row, session.failure);
        while ((!more || outbox->failure) && outbox->wanted_row <= outbox->shipped_row &&
               !outbox->cluster->stopping && waiting_wait(&outbox->waiting, &next_round))
            continue;
        pthread_mutex_unlock(&outbox->waiting.lock);
    }
    return NULL;
}

struct outbox *outbox_start(struct store *store, struct cluster *cluster)
{
    struct outbox *outbox = g_new(struct outbox, 1);

    *outbox = (struct outbox){
        .store = store,
        .cluster = cluster,
        .shipping.memory_budget = store->options.memory_budget,
        .swept_day = time_now_ns() / NS_PER_DAY,
        .records_lock = PTHREAD_MUTEX_INITIALIZER,
    };
    waiting_start(&outbox->waiting, &outbox->thread, ship, outbox);
    return outbox;
}

/* The round under way may have begun before ClickHouse came back, so it takes two to fail. */
static bool await_row(struct outbox *outbox, int64_t row, GError **error)
{
    struct timespec deadline = waiting_deadline(FLUSH_PATIENCE_S);

    for (uint64_t first_round = outbox->rounds; outbox->shipped_row < row;) {
        if (outbox->failure && outbox->rounds >= first_round + 2)
            return refuse(error, outbox->failure->code, "%s", outbox->failure->message);
        if (outbox->wanted_row < row) {
            outbox->wanted_row = row;
            pthread_cond_broadcast(&outbox->waiting.changed);
        }
        if (!waiting_wait(&outbox->waiting, &deadline))
            return refuse(error, ERROR_UNAVAILABLE,
                          "%" PRId64 " acknowledged profiles are still on their way to ClickHouse",
                          row - outbox->shipped_row);
    }
    return true;
}

bool outbox_flush(struct outbox *outbox, GError **error)
{
    g_autoptr(Snapshot) snapshot = store_snapshot(outbox->store, error);

    if (!snapshot)
        return false;

    int64_t first = database_integer(snapshot->database, "SELECT min(id) FROM profile_heads");
    int64_t last = database_integer(snapshot->database, "SELECT max(id) FROM profile_heads");

    if (!database_check(snapshot->database, error))
        return false;
    g_clear_pointer(&snapshot, snapshot_free);
    pthread_mutex_lock(&outbox->waiting.lock);
    outbox->shipped_row = MAX(outbox->shipped_row, first - 1);

    bool shipped = await_row(outbox, last, error);

    pthread_mutex_unlock(&outbox->waiting.lock);
    return shipped;
}

void outbox_stop(struct outbox *outbox)
{
    g_autoptr(GError) error = NULL;

    if (!outbox_flush(outbox, &error))
        g_warning("profiles stay in %s until it is next used: %s", outbox->store->options.path,
                  error->message);
    outbox->cluster->stopping = true;
    waiting_join(&outbox->waiting, outbox->thread);
    shipping_clear(&outbox->shipping);
    g_clear_error(&outbox->failure);
    g_free(outbox);
}
