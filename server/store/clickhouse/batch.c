#include "server/store/clickhouse/batch.h"

#include "server/profile/time_text.h"
#include "server/store/clickhouse/records.h"
#include "server/store/clickhouse/tables.h"
#include "server/store/instance.h"
#include "server/store/load_profile.h"
#include "server/store/marker_record.h"
#include "server/store/record.h"

#include <sys/random.h>

#define MAX_BATCH_PROFILES 4000
/* Of these each takes about 50 bytes on its way. */
#define MAX_BATCH_VALUES 1500000
#define VALUES_PER_ROW 10
/* Each day makes a part, and ClickHouse refuses an insert that makes more than 100. */
#define MAX_BATCH_DAYS 64

#define SHARED_COLUMNS                                                                             \
    "day UInt32,start_ns Int64,key FixedString(24),stamp UInt64,kind FixedString(12)"

static const char profile_columns[] = SHARED_COLUMNS
    ",contested UInt8,series UInt64,detail UInt64,ordinal UInt32,stacks Array(FixedString(12)),"
    "amounts Array(Int64),kind_data String,install String,run String,bytes UInt64,weight UInt64,"
    "totals Array(UInt64),flows Array(UInt64),directory String,times String,markers String";

/* Those from kind_data on. */
static const char head_column_types[] = "sssnnaasss";

void shipping_clear(struct shipping *shipping)
{
    g_clear_pointer(&shipping->exporter, exporter_free);
}

static void learn_secret(struct shipping *shipping, struct session *session)
{
    struct secret *secret = &shipping->secret;
    g_autofree char *stored = records_get(session, RECORDS_OF_CLUSTER, "secret");
    gsize size = 0;
    g_autofree guchar *bytes = g_base64_decode(stored, &size);

    if (size == sizeof *secret) {
        memcpy(secret, bytes, size);
    } else if (getrandom(secret, sizeof *secret, 0) == sizeof *secret) {
        g_autofree char *fresh = g_base64_encode(secret->bytes, sizeof *secret);

        records_offer(session, RECORDS_OF_CLUSTER, "secret", fresh);
    } else {
        session_fail(session, ERROR_UNAVAILABLE, "the system gives no random bytes");
    }
    if (!session->failure)
        shipping->exporter = exporter_new(secret, shipping->memory_budget / 8);
}

static void parcel_clear(void *data)
{
    struct parcel *parcel = data;

    profile_free(parcel->profile);
    kind_free(parcel->kind);
    placement_clear(&parcel->placement);
}

static size_t count_values(const struct profile *profile)
{
    size_t values = (size_t)profile->markers->len * VALUES_PER_ROW;

    for (guint i = 0; i < profile->lanes->len; i++) {
        const struct lane *lane = profile->lanes->pdata[i];

        values += (lane->count + VALUES_PER_ROW) * lane->column_count;
    }
    return values;
}

GArray *batch_load(struct shipping *shipping, struct session *session, struct snapshot *snapshot,
                   int64_t after_row)
{
    const struct visit everything = {.parts = PARTS_SAMPLES | PARTS_TIMES | PARTS_MARKERS};
    const struct selection all = {0};
    struct database *database = snapshot->database;
    GArray *parcels = g_array_new(FALSE, FALSE, sizeof(struct parcel));
    g_autoptr(CallTree) texts = call_tree_new();
    g_autoptr(GHashTable) days = g_hash_table_new(NULL, NULL);
    g_auto(Filter) filter;
    sqlite3_stmt *rows =
        database_query(database, "SELECT id FROM profile_heads WHERE id > ? ORDER BY id LIMIT ?",
                       SQL_INTEGER(after_row), SQL_INTEGER(MAX_BATCH_PROFILES));

    g_array_set_clear_func(parcels, parcel_clear);
    filter_init(&filter, database, &all);
    if (!shipping->exporter)
        learn_secret(shipping, session);
    for (size_t values = 0; !session->failure && values < MAX_BATCH_VALUES &&
                            g_hash_table_size(days) < MAX_BATCH_DAYS &&
                            database_next(database, rows);) {
        struct parcel parcel = {.row = sqlite3_column_int64(rows, 0)};

        parcel.profile = load_profile(&filter, parcel.row, &everything, texts);
        if (!parcel.profile) {
            database_damaged(database, "a profile can't be read");
            break;
        }
        parcel.key = profile_key_of(parcel.profile);
        parcel.kind = kind_of(parcel.profile, &shipping->secret, &parcel.placement);
        values += count_values(parcel.profile) + g_bytes_get_size(parcel.kind->packed) / 50;
        g_hash_table_add(days, GSIZE_TO_POINTER(parcel.profile->start_ns / NS_PER_DAY));
        g_array_append_val(parcels, parcel);
    }
    session_check_database(session, database);
    return parcels;
}

static void put_shared(struct block *block, const struct parcel *parcel, uint64_t stamp)
{
    block_number(block, parcel->profile->start_ns / NS_PER_DAY);
    block_number(block, parcel->profile->start_ns);
    block_fixed(block, &parcel->key, sizeof parcel->key);
    block_number(block, stamp);
    block_fixed(block, &parcel->kind->hash, sizeof parcel->kind->hash);
}

static void claim(struct session *session, GArray *parcels, uint64_t stamp)
{
    g_autoptr(Block) claims = block_new("claims", SHARED_COLUMNS);
    g_autoptr(GString) keys = g_string_new(NULL);

    for (guint i = 0; i < parcels->len; i++) {
        const struct parcel *parcel = &g_array_index(parcels, struct parcel, i);

        if (parcel->dropped)
            continue;
        put_shared(claims, parcel, stamp);
        list_literal(keys, &parcel->key, sizeof parcel->key);
    }
    session->linear = true;
    block_insert_repeatable(claims, session);

    g_autoptr(GHashTable) rivals = copies_best(session, keys, stamp, UINT64_MAX);

    session->linear = false;
    for (guint i = 0; i < parcels->len; i++) {
        struct parcel *parcel = &g_array_index(parcels, struct parcel, i);
        const struct copy *rival = g_hash_table_lookup(rivals, &parcel->key);

        parcel->contested = rival;
        parcel->dropped |= rival && rival->stamp;
    }
}

struct packer {
    struct exporter *exporter;
    struct block *block;
    uint64_t stamp;
    GArray *hashes;
    GString *raw;
    GString *packed;
};

static void hash_stacks(struct packer *packer, const uint32_t *rows, size_t count)
{
    g_array_set_size(packer->hashes, count);
    exporter_hash(packer->exporter, rows, count, (struct content_hash *)packer->hashes->data);
}

/* Up to `amounts`, with the stacks that were last hashed. */
static void put_samples(struct packer *packer, const struct parcel *parcel,
                        const struct kind_cell *cell, uint32_t ordinal, const int64_t *values)
{
    struct block *block = packer->block;
    const GArray *hashes = packer->hashes;

    put_shared(block, parcel, packer->stamp);
    block_number(block, parcel->contested);
    block_number(block, cell->series);
    block_number(block, cell->detail);
    block_number(block, ordinal);
    block_array(block, hashes->data, hashes->len, sizeof(struct content_hash));
    block_array(block, values, hashes->len, sizeof *values);
}

static void put_columns(struct packer *packer, const struct parcel *parcel)
{
    uint32_t ordinal = 0;

    for (guint i = 0; i < parcel->profile->lanes->len; i++) {
        const struct lane *lane = parcel->profile->lanes->pdata[i];

        hash_stacks(packer, lane->nodes, lane->count);
        for (size_t j = 0; j < lane->column_count; j++, ordinal++) {
            put_samples(packer, parcel, &parcel->kind->cells[parcel->placement.cells[ordinal]],
                        ordinal, lane->columns[j].values);
            for (const char *type = head_column_types; *type; type++) {
                if (*type == 's')
                    block_text(packer->block, "");
                else if (*type == 'n')
                    block_number(packer->block, 0);
                else
                    block_array(packer->block, "", 0, 0);
            }
        }
    }
}

/* A head's stacks are its markers'. Each marker's node becomes its place among them, from 1. */
static void hash_marker_stacks(struct packer *packer, struct profile *profile)
{
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    for (guint i = 0; i < profile->markers->len; i++) {
        uint32_t *node = &g_array_index(profile->markers, struct marker, i).node;

        if (*node != NO_NODE)
            *node = g_array_append_vals(rows, node, 1)->len;
    }
    hash_stacks(packer, (const uint32_t *)rows->data, rows->len);
}

static void put_totals(struct block *block, const struct parcel *parcel)
{
    size_t count = parcel->kind->cell_count + parcel->kind->loss_count;
    g_autofree uint64_t *halves = g_new(uint64_t, 2 * count + 1);
    uint64_t weight = 0;

    for (size_t i = 0; i < count; i++) {
        halves[2 * i] = (uint32_t)parcel->placement.totals[i];
        halves[2 * i + 1] = parcel->placement.totals[i] >> TOTAL_HALF_BITS;
        weight += i < parcel->kind->cell_count ? parcel->placement.totals[i] : 0;
    }
    block_number(block, weight);
    block_array(block, halves, 2 * count, sizeof *halves);
}

static void put_flows(struct block *block, const GArray *ends)
{
    g_autofree uint64_t *flows = g_new(uint64_t, ends->len + 1);

    for (guint i = 0; i < ends->len; i++)
        flows[i] = g_array_index(ends, struct flow_end, i).flow;
    block_array(block, flows, ends->len, sizeof *flows);
}

static void put_compressed(struct packer *packer)
{
    compress_bytes(packer->packed, blob_of(packer->raw), EFFORT_QUICK);
    block_string(packer->block, packer->packed->str, packer->packed->len);
}

/* As in SQLite, but a directory comes after the duration and the startup time, and its label sets
 * and cells are the kind's. */
static void put_blobs(struct packer *packer, const struct parcel *parcel)
{
    const struct profile *profile = parcel->profile;
    g_autofree uint32_t *places = g_new(uint32_t, packer->hashes->len + 1);
    GString *raw = packer->raw;

    put_signed(g_string_truncate(raw, 0), profile->duration_ns);
    put_signed(raw, profile->startup_ns);
    record_put_directory(raw, profile,
                         &(struct profile_shape){
                             .thread_label_sets = parcel->placement.thread_label_sets,
                             .cells = parcel->placement.cells,
                         });
    block_string(packer->block, raw->str, raw->len);
    record_put_times(g_string_truncate(raw, 0), profile);
    put_compressed(packer);
    for (guint i = 0; i <= packer->hashes->len; i++)
        places[i] = i;
    marker_record_put(g_string_truncate(raw, 0),
                      &(struct profile_content){.profile = profile, .segment_of = places}, places);
    put_compressed(packer);
}

static void put_head(struct packer *packer, const struct parcel *parcel)
{
    struct profile *profile = parcel->profile;
    struct block *block = packer->block;
    GBytes *kind = parcel->kind->packed;
    g_autofree int64_t *zeros = g_new0(int64_t, profile->markers->len + 1);

    hash_marker_stacks(packer, profile);
    put_samples(packer, parcel, &(struct kind_cell){0}, 0, zeros);
    block_string(block, g_bytes_get_data(kind, NULL), g_bytes_get_size(kind));
    block_text(block, labels_get(&profile->labels, "install"));
    block_text(block, labels_get(&profile->labels, "run"));
    block_number(block, count_values(profile) * (sizeof(struct content_hash) + sizeof(int64_t)));
    put_totals(block, parcel);
    put_flows(block, profile->flow_ends);
    put_blobs(packer, parcel);
}

uint64_t batch_ship(struct shipping *shipping, struct session *session, struct snapshot *snapshot,
                    GArray *parcels)
{
    uint64_t stamp = stamp_new();

    claim(session, parcels, stamp);
    if (session->failure)
        return stamp;

    g_autoptr(Block) block = block_new("profiles", profile_columns);
    g_autoptr(GArray) hashes = g_array_new(FALSE, FALSE, sizeof(struct content_hash));
    g_autoptr(GString) raw = g_string_new(NULL);
    g_autoptr(GString) packed = g_string_new(NULL);
    struct packer packer = {shipping->exporter, block, stamp, hashes, raw, packed};

    exporter_begin(shipping->exporter, snapshot->database, snapshot->generation);
    for (guint i = 0; i < parcels->len; i++) {
        const struct parcel *parcel = &g_array_index(parcels, struct parcel, i);

        if (parcel->dropped)
            continue;
        put_head(&packer, parcel);
        put_columns(&packer, parcel);
    }
    exporter_ship(shipping->exporter, session);
    if (time_now_ns() - stamp_time_ns(stamp) > CLAIM_LIFE_NS)
        session_fail(session, ERROR_UNAVAILABLE, "a batch took too long, and starts again");
    block_insert(block, session);
    return stamp;
}
