#include "server/store/read.h"

#include "server/store/load_profile.h"
#include "server/store/plan.h"

/* The search for the latest profiles looks back this far, and then ever further by the factor. */
#define FIRST_LOOK_BACK_NS (600 * NS_PER_SECOND)
#define LOOK_BACK_FACTOR 8

struct visiting {
    struct filter *filter;
    struct mapper *mapper;
    const struct visit *visit;
    size_t left;
    GError *error;
};

static void map_stacks(struct mapper *mapper, struct profile *profile)
{
    for (guint i = 0; i < profile->lanes->len; i++) {
        struct lane *lane = profile->lanes->pdata[i];

        if (lane->nodes)
            mapper_map(mapper, lane->nodes, lane->nodes, lane->count);
    }
    for (guint i = 0; i < profile->markers->len; i++) {
        uint32_t *node = &g_array_index(profile->markers, struct marker, i).node;

        if (*node != NO_NODE)
            mapper_map(mapper, node, node, 1);
    }
}

static GArray *find_candidates(const struct visiting *visiting, int64_t from_ns, int64_t until_ns)
{
    GArray *candidates = plan_candidates(visiting->filter, from_ns, until_ns);

    if ((visiting->visit->parts & PARTS_MARKERS_OR_SKIP) == PARTS_MARKERS_OR_SKIP)
        plan_keep_marked(visiting->mapper->database, candidates);
    return candidates;
}

static void visit_candidates(struct visiting *visiting, const GArray *candidates)
{
    const struct visit *visit = visiting->visit;
    struct mapper *mapper = visiting->mapper;

    for (guint i = 0; i < candidates->len && visiting->left; i++) {
        g_autoptr(Profile) profile =
            load_profile(visiting->filter, g_array_index(candidates, struct candidate, i).id, visit,
                         mapper->tree);

        if (!profile)
            continue;
        map_stacks(mapper, profile);
        visiting->left--;
        if (mapper->database->failure ||
            !visit->on_profile(&profile, visit->context, &visiting->error))
            visiting->left = 0;
    }
}

static int compare_latest_first(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;

    if (a->start_ns != b->start_ns)
        return a->start_ns > b->start_ns ? -1 : 1;
    return (a->id < b->id) - (a->id > b->id);
}

static void visit_latest(struct visiting *visiting)
{
    int64_t from_ns = 0;
    int64_t until_ns = 0;

    plan_stored_range(visiting->mapper->database, &from_ns, &until_ns);
    from_ns = MAX(from_ns, visiting->filter->selection->from_ns);
    until_ns = MIN(until_ns + 1, visiting->filter->until_ns);
    for (int64_t span_ns = FIRST_LOOK_BACK_NS; visiting->left && until_ns > from_ns;) {
        span_ns = MIN(span_ns, until_ns - from_ns);

        g_autoptr(GArray) candidates = find_candidates(visiting, until_ns - span_ns, until_ns);

        g_array_sort(candidates, compare_latest_first);
        visit_candidates(visiting, candidates);
        until_ns -= span_ns;
        span_ns = MIN(span_ns, INT64_MAX / LOOK_BACK_FACTOR) * LOOK_BACK_FACTOR;
    }
}

bool read_profiles(struct mapper *mapper, const struct selection *selection,
                   const struct visit *visit, GError **error)
{
    g_auto(Filter) filter;
    struct visiting visiting = {
        .filter = &filter, .mapper = mapper, .visit = visit, .left = visit->latest ?: SIZE_MAX};

    filter_init(&filter, mapper->database, selection);
    if (visit->latest) {
        visit_latest(&visiting);
    } else {
        g_autoptr(GArray) candidates =
            find_candidates(&visiting, selection->from_ns, filter.until_ns);

        visit_candidates(&visiting, candidates);
    }
    if (!visiting.error)
        return filter_check(&filter, error);
    g_propagate_error(error, visiting.error);
    return false;
}
