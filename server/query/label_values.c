#include "server/query/label_values.h"

#include <string.h>

/* Tallies leave out install and run. This many latest profiles say whether those are used. */
#define IDENTITY_PROBES 100

struct listing {
    struct snapshot *snapshot;
    const char *name; /* NULL to list names */
    const char *prefix;
    struct counter *counter;
    uint64_t round;
};

static bool is_identity(const char *name)
{
    return strcmp(name, "install") == 0 || strcmp(name, "run") == 0;
}

static void count_value(struct listing *listing, const char *value, int64_t profiles)
{
    if (!*value || !g_str_has_prefix(value, listing->prefix))
        return;
    counter_add_once(listing->counter, value, profiles, listing->round);
    snapshot_claim_memory(listing->snapshot, counter_bytes(listing->counter));
}

static void count_names(struct listing *listing, const struct labels *labels, int64_t profiles)
{
    for (size_t i = 0; i < labels->count; i++)
        count_value(listing, labels->items[i].name, profiles);
}

static void list_names(const struct tally *tally, void *context)
{
    struct listing *listing = context;

    listing->round++;
    count_names(listing, tally->labels, tally->profiles);
    for (size_t i = 0; i < tally->cell_count; i++)
        count_names(listing, tally->cells[i].labels, tally->profiles);
}

static void list_values(const struct tally *tally, void *context)
{
    struct listing *listing = context;
    bool inherited = tally->cell_count == 0;

    listing->round++;
    for (size_t i = 0; i < tally->cell_count; i++) {
        const char *own = labels_get(tally->cells[i].labels, listing->name);

        count_value(listing, own, tally->profiles);
        inherited |= !*own;
    }
    if (inherited)
        count_value(listing, labels_get(tally->labels, listing->name), tally->profiles);
}

static bool list_identity_names(struct profile **profile, void *context, GError **error)
{
    struct listing *listing = context;
    const struct labels *labels = &(*profile)->labels;

    (void)error;
    listing->round++;
    for (size_t i = 0; i < labels->count; i++)
        if (is_identity(labels->items[i].name))
            count_value(listing, labels->items[i].name, 1);
    return true;
}

/* Wants no more than the head. */
static bool list_identity_value(const struct profile *head, void *context)
{
    struct listing *listing = context;

    listing->round++;
    count_value(listing, labels_get(&head->labels, listing->name), 1);
    return false;
}

static GArray *finish(struct listing *listing, bool succeeded)
{
    g_autoptr(GArray) counts = counter_finish(listing->counter);

    return succeeded ? g_steal_pointer(&counts) : NULL;
}

GArray *query_label_names(struct snapshot *snapshot, const struct selection *selection,
                          GError **error)
{
    struct listing listing = {.snapshot = snapshot, .prefix = "", .counter = counter_new()};
    struct visit visit = {
        .latest = IDENTITY_PROBES, .on_profile = list_identity_names, .context = &listing};

    return finish(&listing, snapshot_tally(snapshot, selection, WHOLE_RANGE, EVERY_LABEL,
                                           list_names, &listing, error) &&
                                snapshot_visit(snapshot, selection, &visit, error));
}

GArray *query_label_values(struct snapshot *snapshot, const struct selection *selection,
                           const char *name, const char *prefix, GError **error)
{
    struct listing listing = {
        .snapshot = snapshot, .name = name, .prefix = prefix, .counter = counter_new()};
    struct visit visit = {.wants = list_identity_value, .context = &listing};

    return finish(&listing, is_identity(name) ? snapshot_visit(snapshot, selection, &visit, error)
                                              : snapshot_tally(snapshot, selection, WHOLE_RANGE,
                                                               name, list_values, &listing, error));
}
