#include "server/http/metrics.h"

#include <inttypes.h>
#include <pthread.h>

#define STATUS_LIMIT 600
#define FIRST_FAILURE_STATUS 400
#define LINES_PER_STATUS 5

static const double bucket_seconds[] = {0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10};

#define BUCKET_COUNT G_N_ELEMENTS(bucket_seconds)

struct operation_counts {
    char *name;
    uint64_t by_status[STATUS_LIMIT];
    uint64_t buckets[BUCKET_COUNT]; /* each includes those before it */
    uint64_t requests;
    double seconds;
};

struct totals {
    uint64_t requests;
    uint64_t refused;
    uint64_t stored;
    uint64_t duplicates;
    uint64_t upload_bytes;
};

struct metrics {
    pthread_mutex_t lock;
    GHashTable *operations; /* struct operation to struct operation_counts */
    struct totals totals;
    struct totals summarized;
    uint8_t logged[STATUS_LIMIT];
};

static void operation_counts_free(void *counts)
{
    g_free(((struct operation_counts *)counts)->name);
    g_free(counts);
}

struct metrics *metrics_new(void)
{
    struct metrics *metrics = g_new(struct metrics, 1);

    *metrics = (struct metrics){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .operations = g_hash_table_new_full(NULL, NULL, NULL, operation_counts_free),
    };
    return metrics;
}

void metrics_free(struct metrics *metrics)
{
    g_hash_table_unref(metrics->operations);
    g_free(metrics);
}

static struct operation_counts *counts_of(struct metrics *metrics,
                                          const struct operation *operation)
{
    struct operation_counts *counts = g_hash_table_lookup(metrics->operations, operation);

    if (!counts) {
        counts = g_new0(struct operation_counts, 1);
        counts->name = operation ? g_strjoin(" ", operation->method, operation->path, NULL)
                                 : g_strdup("other");
        g_hash_table_insert(metrics->operations, (void *)operation, counts);
    }
    return counts;
}

void metrics_count_request(struct metrics *metrics, const struct operation *operation,
                           unsigned status, int64_t duration_us)
{
    double seconds = (double)duration_us / G_TIME_SPAN_SECOND;

    pthread_mutex_lock(&metrics->lock);

    struct operation_counts *counts = counts_of(metrics, operation);

    counts->by_status[status % STATUS_LIMIT]++;
    for (size_t i = 0; i < BUCKET_COUNT; i++)
        counts->buckets[i] += seconds <= bucket_seconds[i];
    counts->requests++;
    counts->seconds += seconds;
    metrics->totals.refused += status >= FIRST_FAILURE_STATUS;
    metrics->totals.requests += operation || status >= FIRST_FAILURE_STATUS;
    pthread_mutex_unlock(&metrics->lock);
}

void metrics_count_upload(struct metrics *metrics, const struct add_counts *counts, size_t bytes)
{
    pthread_mutex_lock(&metrics->lock);
    metrics->totals.stored += counts->stored;
    metrics->totals.duplicates += counts->duplicates;
    metrics->totals.upload_bytes += bytes;
    pthread_mutex_unlock(&metrics->lock);
}

bool metrics_may_log(struct metrics *metrics, unsigned status)
{
    pthread_mutex_lock(&metrics->lock);

    bool has_room = metrics->logged[status % STATUS_LIMIT] < LINES_PER_STATUS;

    metrics->logged[status % STATUS_LIMIT] += has_room;
    pthread_mutex_unlock(&metrics->lock);
    return has_room;
}

void metrics_log_summary(struct metrics *metrics)
{
    pthread_mutex_lock(&metrics->lock);
    struct totals now = metrics->totals;
    struct totals before = metrics->summarized;
    metrics->summarized = now;
    memset(metrics->logged, 0, sizeof metrics->logged);
    pthread_mutex_unlock(&metrics->lock);

    if (now.requests > before.requests)
        g_message("requests=%" PRIu64 " refused=%" PRIu64 " stored=%" PRIu64 " duplicates=%" PRIu64,
                  now.requests - before.requests, now.refused - before.refused,
                  now.stored - before.stored, now.duplicates - before.duplicates);
}

void metrics_describe(GString *text, const char *name, const char *type, const char *help)
{
    g_string_append_printf(text, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void metrics_append_value(GString *text, const char *name, const char *type, const char *help,
                          uint64_t value)
{
    metrics_describe(text, name, type, help);
    g_string_append_printf(text, "%s %" PRIu64 "\n", name, value);
}

#define REQUESTS "fieldprof_requests_total"
#define DURATION "fieldprof_request_duration_seconds"

static void append_statuses(void *operation, void *value, void *text)
{
    const struct operation_counts *counts = value;

    (void)operation;
    for (unsigned status = 0; status < STATUS_LIMIT; status++)
        if (counts->by_status[status])
            g_string_append_printf(text, REQUESTS "{operation=\"%s\",status=\"%u\"} %" PRIu64 "\n",
                                   counts->name, status, counts->by_status[status]);
}

static void append_durations(void *operation, void *value, void *text)
{
    const struct operation_counts *counts = value;

    (void)operation;
    for (size_t i = 0; i < BUCKET_COUNT; i++)
        g_string_append_printf(text, DURATION "_bucket{operation=\"%s\",le=\"%g\"} %" PRIu64 "\n",
                               counts->name, bucket_seconds[i], counts->buckets[i]);
    g_string_append_printf(text, DURATION "_bucket{operation=\"%s\",le=\"+Inf\"} %" PRIu64 "\n",
                           counts->name, counts->requests);
    g_string_append_printf(text, DURATION "_sum{operation=\"%s\"} %.6f\n", counts->name,
                           counts->seconds);
    g_string_append_printf(text, DURATION "_count{operation=\"%s\"} %" PRIu64 "\n", counts->name,
                           counts->requests);
}

void metrics_append(struct metrics *metrics, GString *text)
{
    pthread_mutex_lock(&metrics->lock);
    metrics_append_value(text, "fieldprof_profiles_stored_total", "counter", "Profiles stored.",
                         metrics->totals.stored);
    metrics_append_value(text, "fieldprof_profiles_duplicate_total", "counter",
                         "Profiles that were stored already.", metrics->totals.duplicates);
    metrics_append_value(text, "fieldprof_upload_bytes_total", "counter",
                         "The size of accepted uploads.", metrics->totals.upload_bytes);
    metrics_describe(text, REQUESTS, "counter", "Requests answered.");
    g_hash_table_foreach(metrics->operations, append_statuses, text);
    metrics_describe(text, DURATION, "histogram", "From a request's headers to its reply.");
    g_hash_table_foreach(metrics->operations, append_durations, text);
    pthread_mutex_unlock(&metrics->lock);
}
