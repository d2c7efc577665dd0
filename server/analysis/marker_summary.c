#include "server/analysis/marker_summary.h"

#include "server/analysis/statistics.h"

#include <string.h>

/* With more durations than this (16 MB), they are rounded so that equal ones can be merged. */
#define MAX_DURATIONS 1000000
/* Within 0.05%. */
#define FIRST_PRECISION 11
#define LEAST_PRECISION 2

struct duration {
    int64_t ns;
    double weight;
};

static guint hash_row(const void *data)
{
    const struct marker_row *row = data;

    return id_index_hash_text(row->category, id_index_hash_text(row->name, 0));
}

static int compare_names(const struct marker_row *a, const struct marker_row *b)
{
    return strcmp(a->category, b->category) ?: strcmp(a->name, b->name);
}

static gboolean rows_equal(const void *left, const void *right)
{
    return compare_names(left, right) == 0;
}

static void row_free(void *data)
{
    struct marker_row *row = data;

    g_free(row->category);
    g_free(row->name);
    g_array_unref(row->durations);
    g_free(row);
}

struct marker_summary *marker_summary_new(void)
{
    struct marker_summary *summary = g_new0(struct marker_summary, 1);

    summary->rows = g_ptr_array_new_with_free_func(row_free);
    summary->index = g_hash_table_new(hash_row, rows_equal);
    return summary;
}

void marker_summary_free(struct marker_summary *summary)
{
    g_hash_table_unref(summary->index);
    g_ptr_array_unref(summary->rows);
    g_free(summary);
}

/* NULL past the limit of names. */
static struct marker_row *row_of(struct marker_summary *summary, const struct marker_site *site)
{
    struct marker_row key = {.category = (char *)site->category, .name = (char *)site->name};
    struct marker_row *row = g_hash_table_lookup(summary->index, &key);

    if (!row && summary->rows->len < MAX_MARKER_NAMES) {
        row = g_new0(struct marker_row, 1);
        row->category = g_strdup(site->category);
        row->name = g_strdup(site->name);
        row->durations = g_array_new(false, false, sizeof(struct duration));
        g_ptr_array_add(summary->rows, row);
        g_hash_table_add(summary->index, row);
    }
    if (row && row->last_profile != summary->profiles) {
        row->last_profile = summary->profiles;
        row->profiles++;
    }
    return row;
}

static int64_t rounded(int64_t ns, unsigned precision)
{
    unsigned bits = g_bit_storage(ns);

    if (!precision || bits <= precision)
        return ns;

    int64_t step = INT64_C(1) << (bits - precision);

    return (ns + step / 2) & -step;
}

static int shortest_first(const void *left, const void *right)
{
    return COMPARE(((const struct duration *)left)->ns, ((const struct duration *)right)->ns);
}

/* Leaves them in an array no larger than they need. */
static void merge_durations(struct marker_row *row, unsigned precision)
{
    g_autoptr(GArray) all = row->durations;
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);

    row->durations = g_array_new(false, false, sizeof(struct duration));
    for (guint i = 0; i < all->len; i++) {
        struct duration duration = g_array_index(all, struct duration, i);

        duration.ns = rounded(duration.ns, precision);

        guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, GSIZE_TO_POINTER(duration.ns)));

        if (place) {
            g_array_index(row->durations, struct duration, place - 1).weight += duration.weight;
        } else {
            g_array_append_val(row->durations, duration);
            g_hash_table_insert(places, GSIZE_TO_POINTER(duration.ns),
                                GUINT_TO_POINTER(row->durations->len));
        }
    }
}

static void keep_within_budget(struct marker_summary *summary)
{
    if (summary->duration_count <= MAX_DURATIONS)
        return;
    summary->precision = summary->precision ?: FIRST_PRECISION;
    for (;; summary->precision--) {
        summary->duration_count = 0;
        for (guint i = 0; i < summary->rows->len; i++) {
            struct marker_row *row = summary->rows->pdata[i];

            merge_durations(row, summary->precision);
            summary->duration_count += row->durations->len;
        }
        if (summary->duration_count <= MAX_DURATIONS / 2 || summary->precision == LEAST_PRECISION)
            return;
    }
}

static void add_marker(struct marker_summary *summary, struct marker_row *row,
                       const struct profile *profile, const struct marker *marker, uint64_t flow)
{
    if (row->recorded++ == 0 || marker->duration_ns > row->max_ns) {
        row->max_ns = marker->duration_ns;
        row->max_profile = profile->id;
        row->max_start_ns = marker->start_ns;
        row->max_flow = flow;
    }
    row->intervals += !marker->instant;
    row->unfinished += marker->unfinished;
    row->over_budget += marker->budget_ns > 0 && marker->duration_ns > marker->budget_ns;
    row->total_ns += (double)marker->duration_ns * marker->weight;
    if (!marker->instant && !marker->unfinished) {
        struct duration duration = {marker->duration_ns, marker->weight};

        g_array_append_val(row->durations, duration);
        summary->duration_count++;
    }
}

static gpointer thread_and_site(uint32_t thread, uint32_t site)
{
    return GSIZE_TO_POINTER((uint64_t)thread << 32 | site);
}

/* Returns the threads' sites that have an exact count. */
static GHashTable *add_tallies(struct marker_summary *summary, const struct profile *profile)
{
    GHashTable *tallied = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < profile->marker_tallies->len; i++) {
        const struct marker_tally *tally =
            &g_array_index(profile->marker_tallies, struct marker_tally, i);
        struct marker_row *row =
            row_of(summary, &g_array_index(profile->marker_sites, struct marker_site, tally->site));

        g_hash_table_add(tallied, thread_and_site(tally->thread, tally->site));
        *(row ? &row->count : &summary->unlisted) += tally->count;
        if (row)
            row->stacks_skipped += tally->stacks_skipped;
    }
    return tallied;
}

/* The marker's first flow, or else that of the first marker inside it; 0 if there is none. Moves
 * `next_end` up to the marker's ends. */
static uint64_t flow_within(const struct profile *profile, guint number, guint *next_end)
{
    const struct flow_end *ends = (const struct flow_end *)profile->flow_ends->data;
    const struct marker *markers = (const struct marker *)profile->markers->data;
    const struct marker *outer = &markers[number];

    while (*next_end < profile->flow_ends->len && ends[*next_end].marker < number)
        ++*next_end;
    if (*next_end == profile->flow_ends->len)
        return 0;

    const struct marker *holder = &markers[ends[*next_end].marker];
    bool inside =
        holder->thread == outer->thread && holder->start_ns < outer->start_ns + outer->duration_ns;

    return holder == outer || inside ? ends[*next_end].flow : 0;
}

void marker_summary_add(struct marker_summary *summary, const struct profile *profile)
{
    summary->profiles++;

    g_autoptr(GHashTable) tallied = add_tallies(summary, profile);
    g_autofree struct marker_row **rows = g_new0(struct marker_row *, profile->marker_sites->len);
    guint next_end = 0;

    for (guint i = 0; i < profile->markers->len; i++) {
        const struct marker *marker = &g_array_index(profile->markers, struct marker, i);
        struct marker_row **row = &rows[marker->site];

        if (!*row)
            *row = row_of(summary,
                          &g_array_index(profile->marker_sites, struct marker_site, marker->site));
        if (!g_hash_table_contains(tallied, thread_and_site(marker->thread, marker->site)))
            *(*row ? &(*row)->count : &summary->unlisted) += marker->weight;
        if (*row)
            add_marker(summary, *row, profile, marker, flow_within(profile, i, &next_end));
    }
    keep_within_budget(summary);
}

static int by_importance(const void *left, const void *right)
{
    const struct marker_row *a = *(struct marker_row *const *)left;
    const struct marker_row *b = *(struct marker_row *const *)right;

    return COMPARE(b->total_ns, a->total_ns) ?: COMPARE(b->count, a->count) ?: compare_names(a, b);
}

void marker_summary_finish(struct marker_summary *summary)
{
    for (guint i = 0; i < summary->rows->len; i++) {
        struct marker_row *row = summary->rows->pdata[i];

        if (summary->precision)
            merge_durations(row, summary->precision);
        g_array_sort(row->durations, shortest_first);
    }
    g_ptr_array_sort(summary->rows, by_importance);
}

int64_t marker_percentile(const struct marker_row *row, double share)
{
    const struct duration *durations = (const struct duration *)row->durations->data;
    double all = 0;
    double below = 0;

    for (guint i = 0; i < row->durations->len; i++)
        all += durations[i].weight;
    for (guint i = 0; i < row->durations->len; i++) {
        below += durations[i].weight;
        if (below / all >= share)
            return MIN(durations[i].ns, row->max_ns);
    }
    return 0;
}
