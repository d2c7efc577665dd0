/* Copies an SQLite file into ClickHouse. How far it got is kept there, so the file is only read. */
#include "server/store/clickhouse/batch.h"
#include "server/store/clickhouse/records.h"
#include "server/store/clickhouse/tables.h"
#include "server/store/instance.h"

struct move {
    struct store *store;
    struct session session;
    struct shipping shipping;
    char *file_key;
    int64_t last_row;
    struct move_counts counts;
};

static void begin(struct move *move, struct database *database)
{
    sqlite3_stmt *state = database_query(database, "SELECT secret FROM state");
    struct blob secret =
        database_next(database, state) ? column_blob(state, 0) : (struct blob){"", 0};

    move->file_key = g_compute_checksum_for_data(G_CHECKSUM_SHA256, secret.data, secret.size);
    tables_prepare(&move->session);
    records_offer_file(&move->session, database);

    g_autofree char *mark = records_get(&move->session, RECORDS_OF_MOVES, move->file_key);
    char *id = NULL;
    int64_t row = g_ascii_strtoll(mark, &id, 10);

    /* A copy of the file has its secret, but may have gone another way since. */
    if (database_integer(database,
                         "SELECT 1 FROM profile_heads WHERE id = ? AND ' ' || "
                         "lower(hex(public_id)) = ?",
                         SQL_INTEGER(row), SQL_TEXT(id)))
        move->last_row = row;
    move->counts.total = database_integer(database, "SELECT count(*) FROM profile_heads");
    move->counts.earlier = database_integer(
        database, "SELECT count(*) FROM profile_heads WHERE id <= ?", SQL_INTEGER(move->last_row));
}

/* Returns whether there was a batch. Each has its own snapshot, since a collector may be writing.
 */
static bool move_batch(struct move *move)
{
    struct session *session = &move->session;
    g_autoptr(Snapshot) snapshot = store_snapshot(move->store, &session->failure);

    if (!snapshot)
        return false;

    g_autoptr(GArray) parcels = batch_load(&move->shipping, session, snapshot, move->last_row);

    if (!parcels->len)
        return false;
    batch_ship(&move->shipping, session, snapshot, parcels);

    const struct parcel *last = &g_array_index(parcels, struct parcel, parcels->len - 1);
    char id[PROFILE_ID_TEXT_SIZE];
    g_autofree char *mark =
        g_strdup_printf("%" PRId64 " %s", last->row, profile_id_to_text(&last->profile->id, id));

    records_put(session, RECORDS_OF_MOVES, move->file_key, mark);
    move->last_row = last->row;
    for (guint i = 0; i < parcels->len && !session->failure; i++)
        ++*(g_array_index(parcels, struct parcel, i).dropped ? &move->counts.earlier
                                                             : &move->counts.copied);
    return !session->failure;
}

bool store_move(struct store *store, const char *const *urls, const char *cluster_name,
                move_callback *on_progress, void *context, GError **error)
{
    if (store->clickhouse)
        return refuse(error, ERROR_BAD_INPUT, "%s ships to ClickHouse already",
                      store->options.path);

    g_autoptr(Cluster) cluster = cluster_new(urls, cluster_name, error);
    g_autoptr(Snapshot) snapshot = cluster ? store_snapshot(store, error) : NULL;

    if (!snapshot)
        return false;

    struct move move = {
        store, {.cluster = cluster}, {.memory_budget = store->options.memory_budget}};

    begin(&move, snapshot->database);
    session_check_database(&move.session, snapshot->database);
    g_clear_pointer(&snapshot, snapshot_free);
    for (bool more = !move.session.failure; more; more = move_batch(&move))
        on_progress(&move.counts, context);
    shipping_clear(&move.shipping);
    g_free(move.file_key);
    return session_check(&move.session, error);
}
