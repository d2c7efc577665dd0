#include "server/profile/profile.h"

#include "server/profile/hex.h"

#include <math.h>
#include <string.h>
#include <sys/random.h>
#include <xxhash.h>

struct profile_id profile_id_from_text(const char *text)
{
    struct profile_id id;
    size_t length = strlen(text);

    if (length == 2 * sizeof id && strspn(text, "0123456789abcdefABCDEF") == length) {
        hex_decode(text, id.bytes, sizeof id);
        return id;
    }

    XXH128_canonical_t hash;

    XXH128_canonicalFromHash(&hash, XXH3_128bits(text, length));
    memcpy(id.bytes, hash.digest, sizeof id);
    return id;
}

struct profile_id profile_id_random(void)
{
    struct profile_id id;

    if (getentropy(&id, sizeof id) != 0)
        g_error("the system has no source of randomness");
    return id;
}

char *profile_id_to_text(const struct profile_id *id, char text[static PROFILE_ID_TEXT_SIZE])
{
    return hex_encode(id->bytes, sizeof *id, text);
}

static void lane_free(void *data)
{
    struct lane *lane = data;

    for (size_t i = 0; i < lane->column_count; i++)
        g_free(lane->columns[i].values);
    labels_clear(&lane->labels);
    g_free(lane->columns);
    g_free(lane->nodes);
    g_free(lane->times);
    g_free(lane);
}

static void thread_clear(void *data)
{
    labels_clear(&((struct thread *)data)->labels);
}

#define ARRAY_OF(type) g_array_new(FALSE, FALSE, sizeof(type))

struct profile *profile_new(struct call_tree *tree)
{
    struct profile *profile = g_new0(struct profile, 1);

    profile->probability = 1;
    profile->tree = tree ? call_tree_ref(tree) : call_tree_new();
    profile->metrics = ARRAY_OF(struct metric);
    profile->threads = ARRAY_OF(struct thread);
    g_array_set_clear_func(profile->threads, thread_clear);
    profile->lanes = g_ptr_array_new_with_free_func(lane_free);
    profile->losses = ARRAY_OF(struct loss);
    profile->marker_sites = ARRAY_OF(struct marker_site);
    profile->markers = ARRAY_OF(struct marker);
    profile->marker_values = ARRAY_OF(struct marker_value);
    profile->flow_ends = ARRAY_OF(struct flow_end);
    profile->marker_tallies = ARRAY_OF(struct marker_tally);
    return profile;
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;

    GArray *arrays[] = {profile->metrics,   profile->threads,       profile->losses,
                        profile->markers,   profile->marker_sites,  profile->marker_values,
                        profile->flow_ends, profile->marker_tallies};

    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    g_clear_pointer(&profile->lane_index, g_hash_table_unref);
    g_ptr_array_unref(profile->lanes);
    labels_clear(&profile->labels);
    call_tree_unref(profile->tree);
    g_free(profile);
}

uint32_t profile_metric(struct profile *profile, const struct metric *metric)
{
    for (uint32_t i = 0; i < profile->metrics->len; i++) {
        const struct metric *known = &g_array_index(profile->metrics, struct metric, i);

        if (strcmp(known->name, metric->name) == 0 && strcmp(known->unit, metric->unit) == 0)
            return i;
    }

    struct metric copy = *metric;

    copy.name = call_tree_shared_text(profile->tree, metric->name);
    copy.unit = call_tree_shared_text(profile->tree, metric->unit);
    g_array_append_val(profile->metrics, copy);
    return profile->metrics->len - 1;
}

uint32_t profile_add_thread(struct profile *profile, uint32_t id, const struct labels *labels)
{
    struct thread thread = {.id = id};

    labels_merge(&thread.labels, labels);
    g_array_append_val(profile->threads, thread);
    return profile->threads->len - 1;
}

static guint hash_lane_key(const void *key)
{
    gsize size = 0;
    const void *bytes = g_bytes_get_data((GBytes *)key, &size);

    return XXH3_64bits_withSeed(bytes, size, id_index_seed);
}

struct lane *profile_lane(struct profile *profile, uint32_t thread, const struct labels *labels,
                          const uint32_t *metrics, size_t metric_count, bool timed)
{
    uint32_t head[] = {thread, timed, metric_count};
    GString *packed = g_string_new_len((const char *)head, sizeof head);

    g_string_append_len(packed, (const char *)metrics, metric_count * sizeof *metrics);
    if (labels)
        labels_pack(labels, packed);
    if (!profile->lane_index)
        profile->lane_index = g_hash_table_new_full(hash_lane_key, g_bytes_equal,
                                                    (GDestroyNotify)g_bytes_unref, NULL);

    g_autoptr(GBytes) key = g_string_free_to_bytes(packed);
    struct lane *lane = g_hash_table_lookup(profile->lane_index, key);

    if (lane)
        return lane;
    lane = g_new0(struct lane, 1);
    lane->thread = thread;
    lane->timed = timed;
    labels_merge(&lane->labels, &g_array_index(profile->threads, struct thread, thread).labels);
    labels_merge(&lane->labels, labels);
    lane->columns = g_new0(struct column, metric_count);
    lane->column_count = metric_count;
    for (size_t i = 0; i < metric_count; i++)
        lane->columns[i].metric = metrics[i];
    g_ptr_array_add(profile->lanes, lane);
    g_hash_table_insert(profile->lane_index, g_steal_pointer(&key), lane);
    return lane;
}

static void lane_grow(struct lane *lane)
{
    lane->capacity = MAX(2 * lane->count, 4);
    lane->nodes = g_renew(uint32_t, lane->nodes, lane->capacity);
    if (lane->timed)
        lane->times = g_renew(int64_t, lane->times, lane->capacity);
    for (size_t i = 0; i < lane->column_count; i++)
        lane->columns[i].values = g_renew(int64_t, lane->columns[i].values, lane->capacity);
}

void lane_append(struct lane *lane, uint32_t node, int64_t time_ns, const int64_t *values)
{
    if (lane->count >= lane->capacity)
        lane_grow(lane);
    lane->nodes[lane->count] = node;
    if (lane->timed)
        lane->times[lane->count] = time_ns;
    for (size_t i = 0; i < lane->column_count; i++) {
        struct column *column = &lane->columns[i];

        column->values[lane->count] = values[i];
        if (__builtin_add_overflow(column->total, values[i], &column->total))
            column->total = INT64_MAX;
    }
    lane->count++;
}

void profile_add_loss(struct profile *profile, const char *reason, uint64_t count)
{
    struct loss loss = {call_tree_shared_text(profile->tree, reason), count};

    if (count)
        g_array_append_val(profile->losses, loss);
}

struct column *lane_column(const struct profile *profile, const struct lane *lane, const char *name)
{
    for (size_t i = 0; i < lane->column_count; i++)
        if (strcmp(profile_metric_of(profile, &lane->columns[i])->name, name) == 0)
            return &lane->columns[i];
    return NULL;
}

bool lane_is_waiting(const struct profile *profile, const struct lane *lane)
{
    return lane_column(profile, lane, "blocked") || lane_column(profile, lane, "idle");
}

double profile_fleet_scale(const struct profile *profile)
{
    const char *trigger = labels_get(&profile->labels, "trigger");

    return strcmp(trigger, "startup") == 0 || strcmp(trigger, "periodic") == 0
               ? 1 / profile->probability
               : 1;
}

int64_t scale_value(int64_t value, double scale)
{
    if (scale == 1)
        return value;
    return (double)value * scale < (double)INT64_MAX ? llround((double)value * scale) : INT64_MAX;
}
