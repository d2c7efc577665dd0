#include "server/analysis/flow_graph.h"

#include "server/analysis/statistics.h"

#include <inttypes.h>
#include <string.h>

/* Flow ends held of all the profiles read, in the graph or not: about 50 MB. */
#define MAX_HELD_ENDS 200000

struct source {
    struct profile_id id;
    int64_t start_ns; /* on the graph's clock */
    uint64_t clock_id;
    bool used;
    GArray *threads; /* struct thread, with the profile's labels too */
};

/* A marker with flows, which may yet turn out to be in the graph. */
struct candidate {
    const char *key; /* equal for one marker in two profiles, as in a window and a jank */
    struct source *source;
    struct marker_site site;
    struct marker marker;
    GSList *links;               /* struct link: the flows that it has an end of */
    struct graph_marker *placed; /* once in the graph */
};

struct link {
    uint64_t flow;
    GSList *ends[2]; /* struct candidate: effects, then causes */
    bool queued;
};

struct flow_search {
    GHashTable *sources;    /* by id */
    GHashTable *candidates; /* by key */
    GHashTable *links;      /* by flow */
    GHashTable *clocks;     /* clock id to what turns its readings into Unix time */
    GStringChunk *text;
    GPtrArray *queue; /* struct link, in the order of their discovery */
    guint given;      /* of the queue */
    size_t held_ends;
};

static void source_free(void *data)
{
    struct source *source = data;

    for (guint i = 0; i < source->threads->len; i++)
        labels_clear(&g_array_index(source->threads, struct thread, i).labels);
    g_array_unref(source->threads);
    g_free(source);
}

static void candidate_free(void *data)
{
    g_slist_free(((struct candidate *)data)->links);
    g_free(data);
}

static void link_free(void *data)
{
    struct link *link = data;

    g_slist_free(link->ends[false]);
    g_slist_free(link->ends[true]);
    g_free(link);
}

static void marker_free(void *data)
{
    labels_clear(&((struct graph_marker *)data)->labels);
    g_free(data);
}

static gboolean ids_equal(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct profile_id)) == 0;
}

static guint hash_id(const void *id)
{
    char text[PROFILE_ID_TEXT_SIZE];

    return id_index_hash_text(profile_id_to_text(id, text), 0);
}

static guint hash_number(const void *number)
{
    return id_index_hash_number(*(const uint64_t *)number);
}

static struct link *link_of(struct flow_search *search, uint64_t flow)
{
    struct link *link = g_hash_table_lookup(search->links, &flow);

    if (!link) {
        link = g_new0(struct link, 1);
        link->flow = flow;
        g_hash_table_insert(search->links, &link->flow, link);
    }
    return link;
}

static void enqueue(struct flow_graph *graph, struct link *link)
{
    if (link->queued)
        return;
    if (graph->search->queue->len >= MAX_GRAPH_FLOWS) {
        graph->truncated = true;
        return;
    }
    link->queued = true;
    g_ptr_array_add(graph->search->queue, link);
}

struct flow_graph *flow_graph_new(uint64_t flow)
{
    struct flow_graph *graph = g_new0(struct flow_graph, 1);
    struct flow_search *search = graph->search = g_new0(struct flow_search, 1);

    graph->markers = g_ptr_array_new_with_free_func(marker_free);
    graph->edges = g_array_new(false, false, sizeof(struct graph_edge));
    graph->missing = g_array_new(false, false, sizeof(struct missing_end));
    graph->critical_path = g_array_new(false, false, sizeof(guint));
    search->sources = g_hash_table_new_full(hash_id, ids_equal, NULL, source_free);
    search->candidates = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, candidate_free);
    search->links = g_hash_table_new_full(hash_number, g_int64_equal, NULL, link_free);
    search->clocks = g_hash_table_new(NULL, NULL);
    search->text = g_string_chunk_new(4096);
    search->queue = g_ptr_array_new();
    enqueue(graph, link_of(search, flow));
    return graph;
}

void flow_graph_free(struct flow_graph *graph)
{
    g_hash_table_unref(graph->search->sources);
    g_hash_table_unref(graph->search->candidates);
    g_hash_table_unref(graph->search->links);
    g_hash_table_unref(graph->search->clocks);
    g_string_chunk_free(graph->search->text);
    g_ptr_array_unref(graph->search->queue);
    g_free(graph->search);
    g_ptr_array_unref(graph->markers);
    g_array_unref(graph->edges);
    g_array_unref(graph->missing);
    g_array_unref(graph->critical_path);
    g_free(graph);
}

static void place(struct flow_graph *graph, struct candidate *candidate)
{
    if (candidate->placed)
        return;
    if (graph->markers->len >= MAX_GRAPH_MARKERS) {
        graph->truncated = true;
        return;
    }

    const struct thread *thread =
        &g_array_index(candidate->source->threads, struct thread, candidate->marker.thread);
    struct graph_marker *marker = candidate->placed = g_new(struct graph_marker, 1);

    *marker = (struct graph_marker){
        .category = candidate->site.category,
        .name = candidate->site.name,
        .profile = candidate->source->id,
        .thread_id = thread->id,
        .marker = candidate->marker,
        .start_ns = candidate->source->start_ns + candidate->marker.start_ns,
    };
    labels_merge(&marker->labels, &thread->labels);
    candidate->source->used = true;
    g_ptr_array_add(graph->markers, marker);
    for (GSList *item = candidate->links; item; item = item->next)
        enqueue(graph, item->data);
}

bool flow_graph_next(struct flow_graph *graph, uint64_t *flow)
{
    struct flow_search *search = graph->search;

    /* Every profile of the flow that was given last has now been added. */
    for (int out = 0; search->given > 0 && out < 2; out++) {
        const struct link *link = search->queue->pdata[search->given - 1];

        for (GSList *item = link->ends[out]; item; item = item->next)
            place(graph, item->data);
    }
    if (search->given == search->queue->len)
        return false;
    *flow = ((const struct link *)search->queue->pdata[search->given++])->flow;
    return true;
}

bool flow_graph_wants(const struct flow_graph *graph, const struct profile *profile)
{
    return !g_hash_table_contains(graph->search->sources, &profile->id);
}

/* Wall clocks get adjusted, so profiles of one clock all use the first one's offset. */
static int64_t aligned_start(struct flow_search *search, const struct profile *profile)
{
    gpointer clock = GSIZE_TO_POINTER(profile->clock_id);
    gpointer offset = GSIZE_TO_POINTER((uint64_t)profile->start_ns - profile->start_clock_ns);

    if (!profile->clock_id)
        return profile->start_ns;
    if (!g_hash_table_lookup_extended(search->clocks, clock, NULL, &offset))
        g_hash_table_insert(search->clocks, clock, offset);

    int64_t start_ns = (int64_t)(GPOINTER_TO_SIZE(offset) + profile->start_clock_ns);

    /* Senders choose these readings, and later sums must not overflow. */
    return CLAMP(start_ns, 0, INT64_MAX / 2);
}

static struct source *add_source(struct flow_search *search, const struct profile *profile)
{
    struct source *source = g_new(struct source, 1);

    *source = (struct source){profile->id, aligned_start(search, profile), profile->clock_id, false,
                              g_array_new(false, false, sizeof(struct thread))};
    for (guint i = 0; i < profile->threads->len; i++) {
        const struct thread *thread = &g_array_index(profile->threads, struct thread, i);
        struct thread copy = {.id = thread->id};

        labels_merge(&copy.labels, &profile->labels);
        labels_merge(&copy.labels, &thread->labels);
        g_array_append_val(source->threads, copy);
    }
    search->held_ends += profile->threads->len;
    g_hash_table_insert(search->sources, &source->id, source);
    return source;
}

static struct candidate *candidate_of(struct flow_search *search, struct source *source,
                                      const struct profile *profile, uint32_t number)
{
    const struct marker *marker = &g_array_index(profile->markers, struct marker, number);
    const struct marker_site *site =
        &g_array_index(profile->marker_sites, struct marker_site, marker->site);
    const char *run = labels_get(&profile->labels, "run");
    char id[PROFILE_ID_TEXT_SIZE];
    g_autofree char *key = g_strdup_printf(
        "%.64s %u %" PRId64 " %u", *run ? run : profile_id_to_text(&profile->id, id),
        g_array_index(profile->threads, struct thread, marker->thread).id,
        source->start_ns + marker->start_ns, id_index_hash_text(site->name, 0));
    struct candidate *candidate = g_hash_table_lookup(search->candidates, key);

    if (!candidate) {
        candidate = g_new0(struct candidate, 1);
        candidate->key = g_string_chunk_insert(search->text, key);
        candidate->site.category = g_string_chunk_insert_const(search->text, site->category);
        candidate->site.name = g_string_chunk_insert_const(search->text, site->name);
        g_hash_table_insert(search->candidates, (gpointer)candidate->key, candidate);
    }
    if (!candidate->source || marker->duration_ns > candidate->marker.duration_ns) {
        candidate->source = source;
        candidate->marker = *marker;
    }
    return candidate;
}

void flow_graph_add(struct flow_graph *graph, const struct profile *profile)
{
    struct flow_search *search = graph->search;

    if (!flow_graph_wants(graph, profile))
        return;
    if (search->held_ends > MAX_HELD_ENDS) {
        graph->truncated = true;
        return;
    }

    struct source *source = add_source(search, profile);

    for (guint i = 0; i < profile->flow_ends->len; i++) {
        const struct flow_end *end = &g_array_index(profile->flow_ends, struct flow_end, i);
        struct candidate *candidate = candidate_of(search, source, profile, end->marker);
        struct link *link = link_of(search, end->flow);

        link->ends[end->out] = g_slist_prepend(link->ends[end->out], candidate);
        candidate->links = g_slist_prepend(candidate->links, link);
        if (candidate->placed)
            enqueue(graph, link);
    }
    search->held_ends += profile->flow_ends->len;
}

static int64_t end_of(const struct graph_marker *marker)
{
    return marker->start_ns + marker->marker.duration_ns;
}

static int by_start(const void *left, const void *right)
{
    const struct graph_marker *a = *(struct graph_marker *const *)left;
    const struct graph_marker *b = *(struct graph_marker *const *)right;

    return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(end_of(b), end_of(a));
}

static int by_number(const void *left, const void *right)
{
    return COMPARE(*(const guint *)left, *(const guint *)right);
}

/* The numbers of those that are in the graph, in order and once each. */
static GArray *numbers_of(const GSList *candidates)
{
    GArray *numbers = g_array_new(false, false, sizeof(guint));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

    for (; candidates; candidates = candidates->next) {
        struct graph_marker *marker = ((struct candidate *)candidates->data)->placed;

        if (marker && g_hash_table_add(seen, marker))
            g_array_append_val(numbers, marker->number);
    }
    g_array_sort(numbers, by_number);
    return numbers;
}

static void add_edges(struct flow_graph *graph, const struct link *link)
{
    g_autoptr(GArray) causes = numbers_of(link->ends[true]);
    g_autoptr(GArray) effects = numbers_of(link->ends[false]);
    const GArray *known = link->ends[true] ? causes : effects;

    for (guint i = 0; !(link->ends[true] && link->ends[false]) && i < known->len; i++) {
        struct missing_end missing = {link->flow, !link->ends[true],
                                      g_array_index(known, guint, i)};

        g_array_append_val(graph->missing, missing);
    }
    for (size_t pair = 0; pair < (size_t)causes->len * effects->len; pair++) {
        struct graph_edge edge = {g_array_index(causes, guint, pair / effects->len),
                                  g_array_index(effects, guint, pair % effects->len), link->flow};

        if (graph->edges->len >= MAX_GRAPH_EDGES) {
            graph->truncated = true;
            return;
        }
        if (edge.cause != edge.effect)
            g_array_append_val(graph->edges, edge);
    }
}

static int by_ends(const void *left, const void *right)
{
    const struct graph_edge *a = left;
    const struct graph_edge *b = right;

    return COMPARE(a->cause, b->cause) ?: COMPARE(a->effect, b->effect);
}

/* Back from the marker that ends last, each time to the cause that it waited for longest. */
static void find_critical_path(struct flow_graph *graph)
{
    struct graph_marker **markers = (struct graph_marker **)graph->markers->pdata;
    g_autofree struct graph_marker **awaited = g_new0(struct graph_marker *, graph->markers->len);
    const struct graph_marker *last = markers[0];

    for (guint i = 0; i < graph->edges->len; i++) {
        const struct graph_edge *edge = &g_array_index(graph->edges, struct graph_edge, i);
        struct graph_marker **latest = &awaited[edge->effect];

        if (!*latest || end_of(markers[edge->cause]) > end_of(*latest))
            *latest = markers[edge->cause];
    }
    for (guint i = 0; i < graph->markers->len; i++) {
        if (end_of(markers[i]) >= end_of(last))
            last = markers[i];
    }
    graph->latency_ns = end_of(last) - markers[0]->start_ns;

    g_autofree bool *seen = g_new0(bool, graph->markers->len);

    for (; last && !seen[last->number]; last = awaited[last->number]) {
        seen[last->number] = true;
        g_array_prepend_val(graph->critical_path, last->number);
    }
}

static void count_sources(struct flow_graph *graph)
{
    g_autoptr(GList) sources = g_hash_table_get_values(graph->search->sources);
    uint64_t clock_id = 0;

    graph->one_clock = true;
    for (GList *item = sources; item; item = item->next) {
        const struct source *source = item->data;

        if (!source->used)
            continue;
        if (graph->profiles++ > 0 && (!clock_id || source->clock_id != clock_id))
            graph->one_clock = false;
        clock_id = source->clock_id;
    }
}

void flow_graph_finish(struct flow_graph *graph)
{
    count_sources(graph);
    if (graph->markers->len == 0)
        return;
    g_ptr_array_sort(graph->markers, by_start);
    for (guint i = 0; i < graph->markers->len; i++)
        ((struct graph_marker *)graph->markers->pdata[i])->number = i;
    for (guint i = 0; i < graph->search->queue->len; i++)
        add_edges(graph, graph->search->queue->pdata[i]);
    g_array_sort(graph->edges, by_ends);
    find_critical_path(graph);
}
