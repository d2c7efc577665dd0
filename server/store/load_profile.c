#include "server/store/load_profile.h"

#include "server/store/assemble.h"
#include "server/store/identity.h"
#include "server/store/marker_record.h"

struct loading {
    struct filter *filter;
    unsigned parts;
    struct profile *profile;
    struct directory directory;
    struct cursor samples;
    struct cursor times;
};

/* Fills the profile's plain members. */
static void load_numbers(struct profile *profile, sqlite3_stmt *head)
{
    struct blob id = column_blob(head, HEAD_PUBLIC_ID);
    struct directory directory;

    directory_read_start(&directory, column_blob(head, HEAD_DIRECTORY));
    memcpy(&profile->id, id.data, MIN(id.size, sizeof profile->id));
    profile->start_ns = sqlite3_column_int64(head, HEAD_START);
    profile->duration_ns = sqlite3_column_int64(head, HEAD_DURATION);
    profile->startup_ns = sqlite3_column_int64(head, HEAD_STARTUP);
    directory_describe(&directory, profile);
}

/* The shared labels with the profile's own two, in order. Only `items` is the caller's to free. */
static struct labels borrow_labels(const struct labels *shared, const char *install,
                                   const char *run)
{
    const struct label own[] = {{"install", (char *)install}, {"run", (char *)run}};
    struct labels all = {g_new(struct label, shared->count + G_N_ELEMENTS(own)), 0};
    size_t taken = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(own); i++) {
        while (taken < shared->count && strcmp(shared->items[taken].name, own[i].name) < 0)
            all.items[all.count++] = shared->items[taken++];
        if (*own[i].value)
            all.items[all.count++] = own[i];
    }
    while (taken < shared->count)
        all.items[all.count++] = shared->items[taken++];
    return all;
}

/* NULL if the visit doesn't want it. Many heads are not wanted, so they are not copied first. */
static struct profile *start_profile(const struct filter *filter, sqlite3_stmt *head,
                                     const struct visit *visit, struct call_tree *tree)
{
    char install[PROFILE_ID_TEXT_SIZE];
    char run[PROFILE_ID_TEXT_SIZE];
    struct profile glimpse = {.labels = borrow_labels(&filter->labels->labels,
                                                      column_identity(head, HEAD_INSTALL, install),
                                                      column_identity(head, HEAD_RUN, run))};
    struct profile *profile = NULL;

    load_numbers(&glimpse, head);
    if (!visit->wants || visit->wants(&glimpse, visit->context)) {
        profile = profile_new(tree);
        load_numbers(profile, head);
        labels_merge(&profile->labels, &glimpse.labels);
    }
    g_free(glimpse.labels.items);
    return profile;
}

static void load_metrics_and_losses(struct loading *loading, sqlite3_stmt *head)
{
    struct profile *profile = loading->profile;
    const struct known_shape *shape = loading->filter->shape;
    struct cursor totals = cursor_over(column_blob(head, HEAD_TOTALS));

    for (size_t i = 0; i < shape->metric_count; i++)
        if (shape->metrics[i]->selected)
            profile_metric(profile, &shape->metrics[i]->metric);
    for (size_t i = 0; i < shape->cell_count; i++)
        take_number(&totals);
    for (guint i = 0; i < shape->losses->len; i++)
        profile_add_loss(profile, shape->losses->pdata[i], take_number(&totals));
}

static struct verdict judge_cell(void *filter, uint32_t index)
{
    const struct known_cell *cell = &((const struct filter *)filter)->shape->cells[index];

    return (struct verdict){&cell->labels->labels, filter_labels(filter, cell->labels),
                            filter_cell(filter, index) ? &cell->metric->metric : NULL};
}

static struct verdict judge_thread(void *filter, uint32_t label_set)
{
    const struct known_labels *labels =
        catalog_labels(&((struct filter *)filter)->catalog, label_set);

    return (struct verdict){&labels->labels, filter_labels(filter, labels)};
}

static void load_samples(struct loading *loading, const struct directory_lane *stored,
                         struct lane *lane)
{
    size_t kept = 0;

    if (lane) {
        lane->timed = stored->timed && loading->parts & PARTS_TIMES;
        lane->nodes = g_new(uint32_t, lane->count);
        lane->times = lane->timed ? g_new(int64_t, lane->count) : NULL;
    }
    take_stack_list(&loading->samples, lane ? lane->nodes : NULL, stored->count);
    for (uint32_t i = 0; i < stored->column_count; i++) {
        int64_t *values = NULL;

        if (lane &&
            filter_cell(loading->filter, directory_columns(&loading->directory, stored)[i].cell))
            values = lane->columns[kept++].values = g_new(int64_t, lane->count);
        take_column(&loading->samples, values, stored->count);
    }
    if (stored->timed && loading->parts & PARTS_TIMES)
        record_take_times(&loading->times, lane ? lane->times : NULL, stored->count);
}

/* Returns false for a damaged profile. */
static bool load_body(struct loading *loading, int64_t id)
{
    struct database *database = loading->filter->catalog.database;
    struct assembler assembler = {loading->profile, &loading->directory, judge_cell, judge_thread,
                                  loading->filter};
    g_autofree uint32_t *threads = assemble_threads(&assembler);
    g_autoptr(GString) times = g_string_new(NULL);
    g_autoptr(GString) markers = g_string_new(NULL);

    if (loading->parts) {
        sqlite3_stmt *body = record_seek_body(database, id, loading->parts);

        if (!body ||
            (loading->parts & PARTS_TIMES &&
             !decompress_bytes(times, column_blob(body, BODY_TIMES))) ||
            !decompress_bytes(markers, column_blob(body, BODY_MARKERS)))
            return false;
        loading->samples = cursor_over(column_blob(body, BODY_SAMPLES));
        loading->times = cursor_over(blob_of(times));
    }
    for (guint i = 0; i < loading->directory.lanes->len; i++) {
        const struct directory_lane *stored =
            &g_array_index(loading->directory.lanes, struct directory_lane, i);
        struct lane *lane = assemble_lane(&assembler, stored, threads);

        if (loading->parts & PARTS_SAMPLES)
            load_samples(loading, stored, lane);
    }
    return !loading->samples.broken && !loading->times.broken &&
           marker_record_take(loading->profile, markers, threads, loading->directory.threads->len);
}

struct profile *load_profile(struct filter *filter, int64_t id, const struct visit *visit,
                             struct call_tree *tree)
{
    unsigned parts = visit->parts & PARTS_SAMPLES ? visit->parts : visit->parts & ~PARTS_TIMES;
    struct database *database = filter->catalog.database;
    sqlite3_stmt *head = filter_head(filter, id);
    g_autoptr(Profile) profile = head ? start_profile(filter, head, visit, tree) : NULL;

    if (!profile)
        return NULL;

    struct loading loading = {.filter = filter, .parts = parts, .profile = profile};
    bool whole = directory_read(&loading.directory, column_blob(head, HEAD_DIRECTORY),
                                filter->shape->cell_count);

    if (whole) {
        load_metrics_and_losses(&loading, head);
        whole = load_body(&loading, id);
    }
    if (!whole)
        database_damaged(database, "a profile is cut short");
    directory_clear(&loading.directory);
    return database->failure ? NULL : g_steal_pointer(&profile);
}
