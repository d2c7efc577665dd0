#include "server/analysis/moves.h"

#include "server/analysis/statistics.h"

#include <math.h>

#define NO_FRAME UINT32_MAX
/* Time is on one side only if the other has at most this share of it. */
#define TRACE 0.02
/* Two names can be one function if the smaller has this share of the larger's time. */
#define ALIKE 0.5
/* A call was inlined if its caller gained this share of its time, part by part. */
#define REGAINED 0.6

/* All calls of one function by another. A function's own time is its edge to NO_FRAME. */
struct edge {
    uint64_t key;
    struct call_means means;
    double lost;     /* under it, on its one side; */
    double regained; /* and how much of that the caller has directly on the other */
    uint32_t top;    /* for a piece: the vanished callee that it lay under */
};

struct search {
    const struct sample_table *table;
    const struct function_estimates *functions;
    struct move *moves;
    struct call_means *self;
    struct call_means *totals;
    GHashTable *edges;
};

enum side only_side(const double means[SIDES])
{
    if (means[BASE] > 0 && means[CANDIDATE] <= TRACE * means[BASE])
        return BASE;
    return means[CANDIDATE] > 0 && means[BASE] <= TRACE * means[CANDIDATE] ? CANDIDATE : SIDES;
}

/* Less than significance is asked, since one of a pair may have it and the other just not. */
enum side stray_side(const struct estimate *total)
{
    enum side side = only_side(total->mean);

    return side != SIDES && estimate_odds(total) < 1 ? side : SIDES;
}

static const struct estimate *total_of(const struct search *search, uint32_t frame)
{
    return &search->functions[frame].of[MEASURE_TOTAL];
}

/* A call's function under its new name. */
static uint32_t frame_of(const struct search *search, uint32_t call)
{
    if (call == 0)
        return NO_FRAME;

    uint32_t frame = search->table->calls[call].frame;

    return search->moves[frame].kind == MOVE_RENAMED_TO ? search->moves[frame].other : frame;
}

/* A function that only one side has. */
struct stray {
    uint32_t frame;
    uint32_t call; /* its heaviest */
    uint32_t depth;
    enum side side;
    double time;
    double own_share;
};

static struct stray describe_stray(const struct search *search, uint32_t frame, enum side side,
                                   const uint32_t *depths)
{
    const struct sample_table *table = search->table;
    struct stray stray = {frame, table->frame_calls[table->frame_starts[frame]], .side = side};

    for (uint32_t i = table->frame_starts[frame]; i < table->frame_starts[frame + 1]; i++) {
        if (search->totals[table->frame_calls[i]].of[side] > search->totals[stray.call].of[side])
            stray.call = table->frame_calls[i];
    }
    stray.depth = depths[stray.call];
    stray.time = total_of(search, frame)->mean[side];
    stray.own_share = search->functions[frame].of[MEASURE_SELF].mean[side] / stray.time;
    return stray;
}

static int by_depth_then_time(const void *left, const void *right)
{
    const struct stray *a = left;
    const struct stray *b = right;

    return COMPARE(a->depth, b->depth) ?: COMPARE(b->time, a->time);
}

static GArray *find_strays(const struct search *search)
{
    const struct sample_table *table = search->table;
    GArray *strays = g_array_new(false, false, sizeof(struct stray));
    g_autofree uint32_t *depths = g_new0(uint32_t, table->call_count);

    for (uint32_t call = 1; call < table->call_count; call++)
        depths[call] = depths[table->calls[call].parent] + 1;
    for (uint32_t frame = 0; frame < table->frame_count; frame++) {
        enum side side = stray_side(total_of(search, frame));

        if (side != SIDES && !search->moves[frame].kind) {
            struct stray stray = describe_stray(search, frame, side, depths);

            g_array_append_val(strays, stray);
        }
    }
    g_array_sort(strays, by_depth_then_time);
    return strays;
}

/* Whether the function that makes the heaviest call of `old` also calls `new`. */
static bool share_caller(const struct search *search, const struct stray *old,
                         const struct stray *new)
{
    const struct sample_table *table = search->table;
    uint32_t caller = frame_of(search, table->calls[old->call].parent);

    for (uint32_t i = table->frame_starts[new->frame]; i < table->frame_starts[new->frame + 1];
         i++) {
        if (frame_of(search, table->calls[table->frame_calls[i]].parent) == caller)
            return true;
    }
    return false;
}

static const struct stray *find_new_name(const struct search *search, const GArray *strays,
                                         const struct stray *old)
{
    const struct stray *best = NULL;
    double best_likeness = ALIKE;

    for (guint i = 0; i < strays->len; i++) {
        const struct stray *new = &g_array_index(strays, struct stray, i);
        double likeness = fmin(old->time, new->time) / fmax(old->time, new->time) *
                          (1 - fabs(old->own_share - new->own_share));

        if (new->side == CANDIDATE && likeness >= best_likeness &&
            !search->moves[new->frame].kind &&
            (total_of(search, old->frame)->significant ||
             total_of(search, new->frame)->significant) &&
            share_caller(search, old, new)) {
            best = new;
            best_likeness = likeness;
        }
    }
    return best;
}

/* Outer functions go first, so that a renamed caller is known by the time of its callees. */
static void find_renames(const struct search *search)
{
    g_autoptr(GArray) strays = find_strays(search);

    for (guint i = 0; i < strays->len; i++) {
        const struct stray *old = &g_array_index(strays, struct stray, i);
        const struct stray *new = old->side == BASE ? find_new_name(search, strays, old) : NULL;

        if (new) {
            search->moves[old->frame] = (struct move){MOVE_RENAMED_TO, new->frame};
            search->moves[new->frame] = (struct move){MOVE_RENAMED_FROM, old->frame};
        }
    }
}

static guint hash_edge(const void *edge)
{
    return id_index_hash_number(((const struct edge *)edge)->key ^
                                (uint64_t)((const struct edge *)edge)->top << 20);
}

static gboolean edges_equal(const void *left, const void *right)
{
    const struct edge *a = left;
    const struct edge *b = right;

    return a->key == b->key && a->top == b->top;
}

static struct edge *edge_in(GHashTable *edges, uint32_t caller, uint32_t callee, uint32_t top)
{
    struct edge wanted = {.key = (uint64_t)caller << 32 | callee, .top = top};
    struct edge *edge = g_hash_table_lookup(edges, &wanted);

    if (!edge) {
        edge = g_memdup2(&wanted, sizeof wanted);
        g_hash_table_add(edges, edge);
    }
    return edge;
}

static struct edge *edge_to(const struct search *search, uint32_t call)
{
    return edge_in(search->edges, frame_of(search, search->table->calls[call].parent),
                   frame_of(search, call), 0);
}

static void add_to_edge(struct edge *edge, const struct call_means *means)
{
    for (int side = 0; side < SIDES; side++)
        edge->means.of[side] += means->of[side];
}

static void sum_edges(const struct search *search)
{
    g_autofree struct call_means *own = g_new0(struct call_means, search->table->frame_count);

    for (uint32_t call = 1; call < search->table->call_count; call++) {
        add_to_edge(edge_to(search, call), &search->totals[call]);
        for (int side = 0; side < SIDES; side++)
            own[frame_of(search, call)].of[side] += search->self[call].of[side];
    }
    for (uint32_t frame = 0; frame < search->table->frame_count; frame++) {
        if (own[frame].of[BASE] + own[frame].of[CANDIDATE] > 0)
            add_to_edge(edge_in(search->edges, frame, NO_FRAME, 0), &own[frame]);
    }
}

/* Whether only one side makes this call, and its function's time changed that way. */
static bool has_vanished(const struct search *search, uint32_t call)
{
    uint32_t frame = search->table->calls[call].frame;
    uint32_t parent = search->table->calls[call].parent;
    const struct estimate *total = total_of(search, frame);
    enum side larger = estimate_delta(total) > 0 ? CANDIDATE : BASE;

    return total->significant && parent != 0 &&
           table_has_function(search->table, search->table->calls[parent].frame) &&
           !search->moves[frame].kind && only_side(edge_to(search, call)->means.of) == larger;
}

/* By call: the outermost of the unbroken line of vanished calls that it ends, or 0. */
static uint32_t *find_vanished_calls(const struct search *search)
{
    uint32_t *tops = g_new0(uint32_t, search->table->call_count);

    for (uint32_t call = 1; call < search->table->call_count; call++) {
        if (has_vanished(search, call))
            tops[call] = tops[search->table->calls[call].parent] ?: call;
    }
    return tops;
}

static void add_piece(const struct search *search, GHashTable *pieces, uint32_t top,
                      uint32_t callee, const struct call_means *means)
{
    uint32_t caller = frame_of(search, search->table->calls[top].parent);

    add_to_edge(edge_in(pieces, caller, callee, frame_of(search, top)), means);
}

/* Inlined code becomes the caller's own time, and what it called the caller's callees. */
static void weigh_vanished_calls(const struct search *search, const uint32_t *tops)
{
    g_autoptr(GHashTable) pieces = g_hash_table_new_full(hash_edge, edges_equal, g_free, NULL);
    GHashTableIter iterator;
    struct edge *piece = NULL;

    for (uint32_t call = 1; call < search->table->call_count; call++) {
        uint32_t above = tops[search->table->calls[call].parent];

        if (tops[call])
            add_piece(search, pieces, tops[call], NO_FRAME, &search->self[call]);
        else if (above)
            add_piece(search, pieces, above, frame_of(search, call), &search->totals[call]);
    }
    g_hash_table_iter_init(&iterator, pieces);
    while (g_hash_table_iter_next(&iterator, (gpointer *)&piece, NULL)) {
        uint32_t caller = piece->key >> 32;
        struct edge *vanished = edge_in(search->edges, caller, piece->top, 0);
        const double *direct = edge_in(search->edges, caller, (uint32_t)piece->key, 0)->means.of;
        bool in_base = only_side(vanished->means.of) == BASE;
        double lost = piece->means.of[in_base ? BASE : CANDIDATE];
        double gained = (direct[CANDIDATE] - direct[BASE]) * (in_base ? 1 : -1);

        vanished->lost += lost;
        vanished->regained += CLAMP(gained, 0, lost);
    }
}

static void note_inlining(const struct search *search, uint32_t call, uint32_t top, bool in_base)
{
    uint32_t frame = frame_of(search, call);
    uint32_t caller = frame_of(search, search->table->calls[top].parent);

    if (!search->moves[frame].kind)
        search->moves[frame] = (struct move){in_base ? MOVE_INLINED_INTO : MOVE_SPLIT_FROM, caller};
    if (!search->moves[caller].kind)
        search->moves[caller] = (struct move){in_base ? MOVE_ABSORBED : MOVE_GAVE_UP, frame};
}

/* Leaves in `tops` only the calls that were inlined or split off. */
static void find_inlining(const struct search *search, uint32_t *tops)
{
    weigh_vanished_calls(search, tops);
    for (uint32_t call = 1; call < search->table->call_count; call++) {
        const struct edge *edge = tops[call] ? edge_to(search, tops[call]) : NULL;

        if (edge && edge->lost > 0 && edge->regained >= REGAINED * edge->lost)
            note_inlining(search, call, tops[call], only_side(edge->means.of) == BASE);
        else
            tops[call] = 0;
    }
}

static struct reshaped_tree *undo_moves(const struct search *search, const uint32_t *inlined)
{
    const struct sample_table *table = search->table;
    struct reshaped_tree *reshaped = g_new(struct reshaped_tree, 1);

    reshaped->shape = call_tree_new();
    reshaped->node_of = g_new0(uint32_t, table->names->node_count);
    for (uint32_t call = 1; call < table->call_count; call++) {
        uint32_t parent = reshaped->node_of[table->nodes[table->calls[call].parent]];
        bool dropped =
            inlined[call] || search->moves[table->calls[call].frame].kind == MOVE_UNNAMED;

        reshaped->node_of[table->nodes[call]] =
            dropped ? parent : call_tree_child(reshaped->shape, parent, frame_of(search, call));
    }
    id_index_clear(&reshaped->shape->node_index);
    return reshaped;
}

static bool anything_changed(const struct search *search)
{
    for (uint32_t frame = 0; frame < search->table->frame_count; frame++) {
        if (total_of(search, frame)->significant)
            return true;
    }
    return false;
}

static bool anything_moved(const struct search *search)
{
    for (uint32_t frame = 0; frame < search->table->frame_count; frame++) {
        if (search->moves[frame].kind)
            return true;
    }
    return false;
}

struct reshaped_tree *moves_find(const struct sample_table *table, const struct call_means *weights,
                                 const struct function_estimates *functions, struct move *moves)
{
    struct search search = {.table = table, .functions = functions, .moves = moves};

    if (!anything_changed(&search))
        return NULL;

    g_autofree struct call_means *self = search.self = table_self_means(table, weights);
    g_autofree struct call_means *totals = search.totals = table_total_means(table, self);

    search.edges = g_hash_table_new_full(hash_edge, edges_equal, g_free, NULL);

    find_renames(&search);
    sum_edges(&search);

    g_autofree uint32_t *tops = find_vanished_calls(&search);

    find_inlining(&search, tops);
    g_clear_pointer(&self, g_free);
    g_clear_pointer(&totals, g_free);
    g_hash_table_unref(search.edges);
    return anything_moved(&search) ? undo_moves(&search, tops) : NULL;
}
