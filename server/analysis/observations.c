#include "server/analysis/observations.h"

#include "server/analysis/statistics.h"

#include <math.h>
#include <string.h>
#include <xxhash.h>

/* Each time that the budget is passed, this share of the samples or of the subset stays. */
#define THINNING 0.8
/* Thinning samples stops when an occurrence has this many, on average. */
#define FEWEST_THINNED 100
/* Fewer would answer nothing. */
#define FEWEST_KEPT 8
#define FEWEST_SAMPLES_MERGED 8192

static size_t occurrence_bytes(const struct occurrence *occurrence)
{
    return sizeof *occurrence + occurrence->labels_size +
           occurrence->sample_count * sizeof *occurrence->samples;
}

static void occurrence_free(void *data)
{
    struct occurrence *occurrence = data;

    g_free(occurrence->samples);
    g_free(occurrence->labels);
    g_free(occurrence);
}

struct observations *observations_new(size_t budget, double fraction)
{
    struct observations *observations = g_new0(struct observations, 1);

    observations->occurrences = g_ptr_array_new_with_free_func(occurrence_free);
    observations->runs = g_hash_table_new(g_int64_hash, g_int64_equal);
    observations->budget = budget;
    observations->fraction = MIN(fraction, 1);
    return observations;
}

void observations_free(struct observations *observations)
{
    g_hash_table_unref(observations->runs);
    g_ptr_array_unref(observations->occurrences);
    g_free(observations);
}

static uint64_t hash_label(const struct profile *profile, const char *name, uint64_t otherwise)
{
    const char *value = labels_get(&profile->labels, name);

    return *value ? XXH3_64bits(value, strlen(value)) : otherwise;
}

static uint64_t key_of(const struct profile *profile)
{
    uint64_t install = hash_label(profile, "install", 0);
    uint64_t own = XXH3_64bits(&profile->id, sizeof profile->id);
    uint64_t key = profile->whole_run ? hash_label(profile, "run", own) : own;

    return XXH3_64bits_withSeed(&key, sizeof key, install);
}

static bool in_subset(const struct observations *observations, uint64_t key)
{
    return (double)key <= observations->fraction * 0x1p64;
}

bool observations_want(const struct observations *observations, const struct profile *profile)
{
    return in_subset(observations, key_of(profile));
}

/* Systematic sampling from a random start: each stack keeps its expected value. */
static void thin_samples(struct occurrence *occurrence, float grain)
{
    uint64_t start =
        XXH3_64bits_withSeed(&grain, sizeof grain, occurrence->key + occurrence->profiles);
    double carried = (double)start * 0x1p-64 * grain;
    size_t count = 0;

    for (size_t i = 0; i < occurrence->sample_count; i++) {
        struct sample sample = occurrence->samples[i];

        if (sample.value < grain) {
            carried += sample.value;
            if (carried < grain)
                continue;
            carried -= grain;
            sample.value = grain;
        }
        occurrence->samples[count++] = sample;
    }
    occurrence->samples = g_renew(struct sample, occurrence->samples, count);
    occurrence->sample_count = count;
    occurrence->quantum = MAX(occurrence->quantum, grain);
}

/* Returns false if the samples are too few for that. */
static bool coarsen(struct observations *observations)
{
    struct occurrence **items = (struct occurrence **)observations->occurrences->pdata;
    size_t count = observations->occurrences->len;
    size_t samples = 0;
    double finest = INFINITY;

    for (size_t i = 0; i < count; i++) {
        samples += items[i]->sample_count;
        if (items[i]->sample_count > 0)
            finest = MIN(finest, items[i]->total / (double)items[i]->sample_count);
    }
    if (samples <= FEWEST_THINNED * count)
        return false;
    observations->grain = (observations->grain ?: finest) / THINNING;
    for (size_t i = 0; i < count; i++) {
        observations->bytes -= occurrence_bytes(items[i]);
        thin_samples(items[i], (float)observations->grain);
        observations->bytes += occurrence_bytes(items[i]);
    }
    return true;
}

static void keep_within_budget(struct observations *observations)
{
    GPtrArray *occurrences = observations->occurrences;

    while (observations->bytes > observations->budget && coarsen(observations))
        continue;
    while (observations->bytes > observations->budget && occurrences->len > FEWEST_KEPT &&
           observations->fraction > 0x1p-64) {
        observations->fraction *= THINNING;
        for (guint i = occurrences->len; i-- > 0;) {
            const struct occurrence *occurrence = occurrences->pdata[i];

            if (in_subset(observations, occurrence->key))
                continue;
            observations->bytes -= occurrence_bytes(occurrence);
            g_hash_table_remove(observations->runs, &occurrence->key);
            g_ptr_array_remove_index_fast(occurrences, i);
        }
    }
}

static struct occurrence *find_or_start(struct observations *observations,
                                        const struct profile *profile, uint64_t key)
{
    struct occurrence *occurrence =
        profile->whole_run ? g_hash_table_lookup(observations->runs, &key) : NULL;

    if (occurrence)
        return occurrence;
    occurrence = g_new0(struct occurrence, 1);
    occurrence->key = key;
    occurrence->run = hash_label(profile, "run", key);
    occurrence->install = hash_label(profile, "install", occurrence->run);
    occurrence->quantum = 1;
    if (profile->whole_run) {
        occurrence->kind = OCCURRENCE_RUN;
        g_hash_table_insert(observations->runs, &occurrence->key, occurrence);
    } else if (profile->duration_ns > 0 &&
               strcmp(labels_get(&profile->labels, "trigger"), "periodic") == 0) {
        occurrence->kind = OCCURRENCE_WINDOW;
    }
    g_ptr_array_add(observations->occurrences, occurrence);
    observations->bytes += occurrence_bytes(occurrence);
    return occurrence;
}

static void take_head(struct occurrence *occurrence, const struct profile *profile)
{
    GString *packed = g_string_sized_new(256);

    labels_pack(&profile->labels, packed);
    g_free(occurrence->labels);
    occurrence->labels_size = packed->len + 1;
    occurrence->labels = g_memdup2(packed->str, occurrence->labels_size);
    g_string_free(packed, true);
    occurrence->id = profile->id;
    occurrence->time_ns = profile->start_ns;
}

static void take_totals(struct occurrence *occurrence, const struct profile *profile)
{
    for (guint i = 0; i < profile->lanes->len; i++) {
        const struct lane *lane = profile->lanes->pdata[i];

        for (size_t j = 0; j < lane->column_count; j++) {
            const struct column *column = &lane->columns[j];

            occurrence->total += column->total;
            if (strcmp(profile_metric_of(profile, column)->unit, UNIT_TIME) != 0)
                continue;
            if (profile->period_ns > 0)
                occurrence->quantum = profile->period_ns;
            else if (lane->timed && lane->count && !lane_is_waiting(profile, lane))
                occurrence->quantum = MAX(1, (double)column->total / lane->count);
        }
    }
}

struct occurrence *observations_enter(struct observations *observations,
                                      const struct profile *profile)
{
    uint64_t key = key_of(profile);

    keep_within_budget(observations);
    if (!in_subset(observations, key))
        return NULL;

    struct occurrence *occurrence = find_or_start(observations, profile, key);

    if (occurrence->profiles++ == 0 || profile->start_ns < occurrence->time_ns) {
        observations->bytes -= occurrence->labels_size;
        take_head(occurrence, profile);
        observations->bytes += occurrence->labels_size;
    }
    if (occurrence->kind == OCCURRENCE_WINDOW)
        occurrence->duration_ns = profile->duration_ns;
    take_totals(occurrence, profile);
    return occurrence;
}

static void append_samples(struct occurrence *occurrence, const struct lane *lane,
                           const struct column *column)
{
    size_t count = occurrence->sample_count;

    occurrence->samples = g_renew(struct sample, occurrence->samples, count + lane->count);
    for (size_t i = 0; i < lane->count; i++) {
        if (column->values[i] > 0)
            occurrence->samples[count++] = (struct sample){lane->nodes[i], column->values[i]};
    }
    occurrence->sample_count = count;
}

static int by_node(const void *left, const void *right)
{
    return COMPARE(((const struct sample *)left)->node, ((const struct sample *)right)->node);
}

/* Keeps a run of hours no larger than its distinct stacks. */
static void merge_equal_stacks(struct occurrence *occurrence)
{
    struct sample *samples = occurrence->samples;
    size_t count = 0;

    qsort(samples, occurrence->sample_count, sizeof *samples, by_node);
    for (size_t i = 0; i < occurrence->sample_count;) {
        uint32_t node = samples[i].node;
        double sum = 0;

        for (; i < occurrence->sample_count && samples[i].node == node; i++)
            sum += samples[i].value;
        samples[count++] = (struct sample){node, sum};
    }
    occurrence->samples = g_renew(struct sample, samples, count);
    occurrence->sample_count = occurrence->merged_count = count;
}

void observations_add(struct observations *observations, const struct profile *profile)
{
    struct occurrence *occurrence = observations_enter(observations, profile);

    if (!occurrence)
        return;
    observations->bytes -= occurrence_bytes(occurrence);
    for (guint i = 0; i < profile->lanes->len; i++) {
        const struct lane *lane = profile->lanes->pdata[i];

        for (size_t j = 0; j < lane->column_count; j++)
            append_samples(occurrence, lane, &lane->columns[j]);
    }
    if (occurrence->sample_count > MAX(FEWEST_SAMPLES_MERGED, 2 * occurrence->merged_count))
        merge_equal_stacks(occurrence);
    if (observations->grain > 0)
        thin_samples(occurrence, (float)observations->grain);
    observations->bytes += occurrence_bytes(occurrence);
}

static int by_time(const void *left, const void *right)
{
    const struct occurrence *a = *(struct occurrence *const *)left;
    const struct occurrence *b = *(struct occurrence *const *)right;

    return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->key, b->key);
}

struct cohort observations_cohort(struct observations *observations)
{
    GPtrArray *occurrences = observations->occurrences;

    keep_within_budget(observations);
    g_ptr_array_sort(occurrences, by_time);
    return (struct cohort){(struct occurrence *const *)occurrences->pdata, occurrences->len};
}

size_t cohort_profiles(struct cohort cohort)
{
    size_t profiles = 0;

    for (size_t i = 0; i < cohort.count; i++)
        profiles += cohort.items[i]->profiles;
    return profiles;
}

double cohort_window_ns(struct cohort cohort)
{
    double sum = 0;
    size_t windows = 0;

    for (size_t i = 0; i < cohort.count; i++) {
        sum += cohort.items[i]->duration_ns;
        windows += cohort.items[i]->kind == OCCURRENCE_WINDOW;
    }
    return windows ? sum / windows : 0;
}

double cohort_quantum(struct cohort cohort)
{
    double sum = 0;
    size_t sampled = 0;

    for (size_t i = 0; i < cohort.count; i++) {
        sum += cohort.items[i]->total > 0 ? cohort.items[i]->quantum : 0;
        sampled += cohort.items[i]->total > 0;
    }
    return sampled ? sum / sampled : 1;
}

double occurrence_exposure(const struct occurrence *occurrence, double window_ns)
{
    bool by_rate = occurrence->kind == OCCURRENCE_WINDOW && window_ns > 0;

    return by_rate ? occurrence->duration_ns / window_ns : 1;
}

bool occurrence_next_label(const struct occurrence *occurrence, struct label *label)
{
    label->name = label->value ? strchr(label->value, '\0') + 1 : occurrence->labels;
    if (label->name == occurrence->labels + occurrence->labels_size - 1)
        return false;
    label->value = strchr(label->name, '\0') + 1;
    return true;
}

const char *occurrence_label(const struct occurrence *occurrence, const char *name)
{
    for (struct label label = {0}; occurrence_next_label(occurrence, &label);) {
        if (strcmp(label.name, name) == 0)
            return label.value;
    }
    return "";
}

bool frame_is_pseudo(const struct frame *frame)
{
    static const char *const names[] = {FRAME_INCOMPLETE, FRAME_CUT,      FRAME_UNSAMPLED,
                                        FRAME_DROPPED,    FRAME_NO_STACK, NULL};

    return frame->name[0] == '[' && g_strv_contains(names, frame->name);
}
