#include "server/store/ingest.h"

#include "server/store/identity.h"
#include "server/store/intern.h"
#include "server/store/intern_stacks.h"
#include "server/store/marker_record.h"
#include "server/store/record.h"

struct arrival {
    struct profile_content content;
    struct labels shared_labels; /* without install and run */
    GString *times;
};

struct batch {
    struct arrival *arrivals;
    size_t count;
    uint32_t series_quota;
    struct add_counts counts;
};

static void arrival_init(struct arrival *arrival, const struct profile *profile,
                         const struct secret *secret)
{
    g_autoptr(GString) times = g_string_new(NULL);

    profile_content_init(&arrival->content, profile, secret);
    labels_merge(&arrival->shared_labels, &profile->labels);
    labels_set(&arrival->shared_labels, "install", NULL);
    labels_set(&arrival->shared_labels, "run", NULL);
    record_put_times(times, profile);
    arrival->times = g_string_new(NULL);
    compress_bytes(arrival->times, blob_of(times), EFFORT_THOROUGH);
}

static void arrival_clear(struct arrival *arrival)
{
    profile_content_clear(&arrival->content);
    labels_clear(&arrival->shared_labels);
    g_string_free(arrival->times, TRUE);
}

static bool is_repeat(struct transaction *transaction, const struct profile *profile)
{
    const char *product = labels_get(&profile->labels, "product");

    return database_integer(
        transaction->database,
        "SELECT 1 FROM profile_heads WHERE public_id = ?1 AND product = ?2 UNION ALL "
        "SELECT 1 FROM expired WHERE public_id = ?1 AND product = ?3",
        SQL_BLOB(&profile->id, sizeof profile->id), SQL_INTEGER(intern_name(transaction, product)),
        SQL_TEXT(product));
}

static int64_t insert_head(struct transaction *transaction, const struct arrival *arrival,
                           uint32_t series_quota)
{
    const struct profile *profile = arrival->content.profile;
    uint32_t label_set = intern_labels(transaction, &arrival->shared_labels);
    uint32_t product = intern_name(transaction, labels_get(&profile->labels, "product"));
    g_autoptr(GString) directory = g_string_new(NULL);
    struct profile_shape shape;
    struct profile_id install;
    struct profile_id run;

    profile_shape_init(&shape, transaction, profile);
    record_put_directory(directory, profile, &shape);

    int64_t row = database_insert(
        transaction->database,
        "INSERT INTO profile_heads VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, ?, ?, ?)",
        SQL_INTEGER(profile->start_ns), SQL_INTEGER(label_set), SQL_INTEGER(shape.row),
        SQL_BYTES(shape.totals),
        identity_argument(labels_get(&profile->labels, "install"), &install),
        identity_argument(labels_get(&profile->labels, "run"), &run),
        SQL_BLOB(&profile->id, sizeof profile->id), SQL_INTEGER(product), SQL_INTEGER(series_quota),
        SQL_INTEGER(profile->duration_ns), SQL_INTEGER(profile->startup_ns), SQL_BYTES(directory));

    profile_shape_clear(&shape);
    return row;
}

static void insert_body(struct transaction *transaction, const struct arrival *arrival, int64_t row)
{
    const GArray *flow_ends = arrival->content.profile->flow_ends;
    g_autofree uint32_t *stacks = intern_stacks(transaction, &arrival->content);
    g_autoptr(GString) samples = g_string_new(NULL);
    g_autoptr(GString) markers = g_string_new(NULL);
    g_autoptr(GString) compressed_markers = g_string_new(NULL);

    record_put_samples(samples, &arrival->content, stacks);
    marker_record_put(markers, &arrival->content, stacks);
    compress_bytes(compressed_markers, blob_of(markers), EFFORT_QUICK);
    database_run(transaction->database, "INSERT INTO profile_bodies VALUES (?, ?, ?, ?)",
                 SQL_INTEGER(row), SQL_BYTES(samples), SQL_BYTES(arrival->times),
                 SQL_BYTES(compressed_markers));
    for (guint i = 0; i < flow_ends->len; i++)
        database_run(transaction->database, "INSERT OR IGNORE INTO flows VALUES (?, ?)",
                     SQL_INTEGER(g_array_index(flow_ends, struct flow_end, i).flow),
                     SQL_INTEGER(row));
}

static void store_batch(struct transaction *transaction, void *context)
{
    struct batch *batch = context;

    for (size_t i = 0; i < batch->count; i++) {
        const struct arrival *arrival = &batch->arrivals[i];

        if (is_repeat(transaction, arrival->content.profile)) {
            batch->counts.duplicates++;
        } else {
            insert_body(transaction, arrival,
                        insert_head(transaction, arrival, batch->series_quota));
            batch->counts.stored++;
        }
    }
}

bool ingest(struct writer *writer, const struct secret *secret, struct profile *const *profiles,
            size_t count, uint32_t series_quota, struct add_counts *counts, GError **error)
{
    g_autofree struct arrival *arrivals = g_new0(struct arrival, count);
    struct batch batch = {.arrivals = arrivals, .count = count, .series_quota = series_quota};

    for (size_t i = 0; i < count; i++)
        arrival_init(&arrivals[i], profiles[i], secret);

    bool durable = writer_run(writer, store_batch, &batch, error);

    for (size_t i = 0; i < count; i++)
        arrival_clear(&arrivals[i]);
    *counts = durable ? batch.counts : (struct add_counts){0};
    return durable;
}
