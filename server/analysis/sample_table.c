#include "server/analysis/sample_table.h"

#include <string.h>

/* In the compilers and interpreters measured, a hundred outer calls hold over half of all frames
 * of all samples. Subtotals spare adding those up again and again, for 2 bytes an entry. */
#define STRIDE_PER_CELL 4
/* Functions are summed in order, and their calls lie all over the table. */
#define CALLS_FETCHED_AHEAD 16

/* Of one node. It holds counts while the table is measured, and then where the next of each goes.
 */
struct room {
    uint32_t own;     /* entries */
    uint32_t entries; /* these two at or under it */
    uint32_t calls;
    uint32_t call; /* the node's own, once it is placed */
};

/* A table may use a thousandth of a tree, so nothing but a byte is cleared or read for the rest. */
struct layout {
    const struct call_tree *shape;
    const uint32_t *node_of; /* or NULL */
    uint32_t *used;          /* the nodes with samples at or under them, last first; not the root */
    uint32_t used_count;
    struct room *rooms; /* by node; set only for those and the root */
};

void reshaped_tree_free(struct reshaped_tree *reshaped)
{
    call_tree_unref(reshaped->shape);
    g_free(reshaped->node_of);
    g_free(reshaped);
}

static uint32_t node_of(const struct layout *layout, const struct sample *sample)
{
    return layout->node_of ? layout->node_of[sample->node] : sample->node;
}

static void find_used_nodes(struct layout *layout, struct cohort cohort)
{
    g_autofree bool *marks = g_new0(bool, layout->shape->node_count);

    marks[ROOT_NODE] = true;
    for (size_t i = 0; i < cohort.count; i++) {
        for (size_t j = 0; j < cohort.items[i]->sample_count; j++)
            marks[node_of(layout, &cohort.items[i]->samples[j])] = true;
    }
    for (uint32_t node = layout->shape->node_count - 1;; node--) {
        if (!marks[node])
            node = (const bool *)memrchr(marks, true, node) - marks;
        layout->rooms[node] = (struct room){.calls = 1};
        if (node == ROOT_NODE)
            return;
        marks[layout->shape->nodes[node].parent] = true;
        layout->used[layout->used_count++] = node;
    }
}

static void measure_rooms(const struct layout *layout, struct cohort cohort)
{
    struct room *rooms = layout->rooms;

    for (size_t i = 0; i < cohort.count; i++) {
        for (size_t j = 0; j < cohort.items[i]->sample_count; j++)
            rooms[node_of(layout, &cohort.items[i]->samples[j])].own++;
    }
    for (uint32_t i = 0; i < layout->used_count; i++) {
        struct room *room = &rooms[layout->used[i]];
        struct room *parent = &rooms[layout->shape->nodes[layout->used[i]].parent];

        parent->entries += room->entries += room->own;
        parent->calls += room->calls;
    }
    rooms[ROOT_NODE].entries += rooms[ROOT_NODE].own;
}

static inline void place_call(struct sample_table *table, const struct layout *layout,
                              uint32_t node, struct room *parent)
{
    struct room size = layout->rooms[node];
    struct room place = *parent;

    table->calls[place.calls] = (struct table_call){
        .parent = place.call,
        .frame = layout->shape->nodes[node].frame,
        .end = place.calls + size.calls,
        .first_entry = place.entries,
    };
    table->nodes[place.calls] = node;
    layout->rooms[node] = (struct room){
        .own = place.entries,
        .entries = place.entries + size.own,
        .calls = place.calls + 1,
        .call = place.calls,
    };
    parent->calls += size.calls;
    parent->entries += size.entries;
}

static void place_calls(struct sample_table *table, const struct layout *layout)
{
    place_call(table, layout, ROOT_NODE, &(struct room){0});
    for (uint32_t i = layout->used_count; i-- > 0;) {
        uint32_t node = layout->used[i];

        place_call(table, layout, node, &layout->rooms[layout->shape->nodes[node].parent]);
    }
}

static void place_entries(struct sample_table *table, const struct layout *layout,
                          struct cohort cohort, const uint32_t *cells)
{
    for (size_t i = 0; i < cohort.count; i++) {
        const struct occurrence *occurrence = cohort.items[i];
        uint32_t cell = cells ? cells[i] : i;

        table->cell_count = MAX(table->cell_count, cell + 1);
        for (size_t j = 0; j < occurrence->sample_count; j++) {
            const struct sample *sample = &occurrence->samples[j];

            table->entries[layout->rooms[node_of(layout, sample)].own++] =
                (struct table_entry){cell, sample->value};
        }
    }
}

static void index_frames(struct sample_table *table)
{
    uint32_t *starts = table->frame_starts = g_new0(uint32_t, table->frame_count + 2);

    table->frame_calls = g_new0(uint32_t, table->call_count + CALLS_FETCHED_AHEAD);
    for (uint32_t call = 1; call < table->call_count; call++)
        starts[table->calls[call].frame + 2]++;
    for (uint32_t frame = 0; frame < table->frame_count; frame++)
        starts[frame + 2] += starts[frame + 1];
    for (uint32_t call = 1; call < table->call_count; call++)
        table->frame_calls[starts[table->calls[call].frame + 1]++] = call;
}

static void add_entries(const struct sample_table *table, uint32_t first, uint32_t end,
                        double *sums)
{
    for (uint32_t i = first; i < end; i++)
        sums[table->entries[i].cell] += table->entries[i].value;
}

static double *subtotals_of(const struct sample_table *table, uint32_t row)
{
    return table->subtotals + (size_t)row * table->cell_count;
}

static void fill_subtotals(struct sample_table *table)
{
    table->stride = STRIDE_PER_CELL * MAX(table->cell_count, 1);

    uint32_t rows = table->calls[table->call_count].first_entry / table->stride + 1;

    table->subtotals = g_new0(double, (size_t)rows * table->cell_count);
    for (uint32_t row = 1; row < rows; row++) {
        double *sums = subtotals_of(table, row);

        memcpy(sums, subtotals_of(table, row - 1), table->cell_count * sizeof *sums);
        add_entries(table, (row - 1) * table->stride, row * table->stride, sums);
    }
}

struct sample_table *sample_table_new(const struct call_tree *tree,
                                      const struct reshaped_tree *reshaped, struct cohort cohort,
                                      const uint32_t *cells)
{
    const struct call_tree *shape = reshaped ? reshaped->shape : tree;
    g_autofree uint32_t *used = g_new(uint32_t, shape->node_count);
    g_autofree struct room *rooms = g_new(struct room, shape->node_count);
    struct layout layout = {shape, reshaped ? reshaped->node_of : NULL, used, 0, rooms};
    struct sample_table *table = g_new0(struct sample_table, 1);

    find_used_nodes(&layout, cohort);
    measure_rooms(&layout, cohort);
    table->names = tree;
    table->frame_count = tree->frame_count;
    table->call_count = rooms[ROOT_NODE].calls;
    table->calls = g_new(struct table_call, table->call_count + 1);
    table->calls[table->call_count] = (struct table_call){.first_entry = rooms[ROOT_NODE].entries};
    table->nodes = g_new(uint32_t, table->call_count);
    table->entries = g_new(struct table_entry, rooms[ROOT_NODE].entries + 1);
    place_calls(table, &layout);
    place_entries(table, &layout, cohort, cells);
    index_frames(table);
    fill_subtotals(table);
    return table;
}

void sample_table_free(struct sample_table *table)
{
    g_free(table->calls);
    g_free(table->entries);
    g_free(table->nodes);
    g_free(table->frame_starts);
    g_free(table->frame_calls);
    g_free(table->subtotals);
    g_free(table);
}

/* Uses only rows that lie inside the range, so a cell with no entry there gains exactly 0. */
static void add_long_range(const struct sample_table *table, uint32_t first, uint32_t end,
                           double *sums)
{
    uint32_t first_row = (first + table->stride - 1) / table->stride;
    uint32_t last_row = end / table->stride;
    const double *before = subtotals_of(table, first_row);
    const double *after = subtotals_of(table, last_row);

    add_entries(table, first, first_row * table->stride, sums);
    for (uint32_t cell = 0; cell < table->cell_count; cell++)
        sums[cell] += after[cell] - before[cell];
    add_entries(table, last_row * table->stride, end, sums);
}

size_t table_sum_call(const struct sample_table *table, uint32_t call, enum measure measure,
                      double *sums)
{
    uint32_t after = measure == MEASURE_SELF ? call + 1 : table->calls[call].end;
    uint32_t first = table->calls[call].first_entry;
    uint32_t end = table->calls[after].first_entry;

    if (end - first > table->stride)
        add_long_range(table, first, end, sums);
    else
        add_entries(table, first, end, sums);
    return end - first;
}

size_t table_sum_function(const struct sample_table *table, uint32_t frame, enum measure measure,
                          double *sums)
{
    uint32_t counted_until = 0;
    size_t entries = 0;

    for (uint32_t i = table->frame_starts[frame]; i < table->frame_starts[frame + 1]; i++) {
        uint32_t call = table->frame_calls[i];

        __builtin_prefetch(&table->calls[table->frame_calls[i + CALLS_FETCHED_AHEAD]]);
        if (call < counted_until)
            continue;
        entries += table_sum_call(table, call, measure, sums);
        if (measure == MEASURE_TOTAL)
            counted_until = table->calls[call].end;
    }
    return entries;
}

bool table_has_function(const struct sample_table *table, uint32_t frame)
{
    return table->frame_starts[frame] < table->frame_starts[frame + 1] &&
           !frame_is_pseudo(&table->names->frames[frame]);
}

void table_outermost_calls(const struct sample_table *table, uint32_t frame, GArray *calls)
{
    uint32_t counted_until = 0;

    g_array_set_size(calls, 0);
    for (uint32_t i = table->frame_starts[frame]; i < table->frame_starts[frame + 1]; i++) {
        uint32_t call = table->frame_calls[i];

        if (call >= counted_until) {
            g_array_append_val(calls, call);
            counted_until = table->calls[call].end;
        }
    }
}

struct call_means *table_self_means(const struct sample_table *table,
                                    const struct call_means *weights)
{
    struct call_means *means = g_new(struct call_means, table->call_count);
    const struct table_entry *entry = table->entries;

    for (uint32_t call = 0; call < table->call_count; call++) {
        struct call_means sum = {0};

        for (; entry < table->entries + table->calls[call + 1].first_entry; entry++) {
            for (int side = 0; side < SIDES; side++)
                sum.of[side] += entry->value * weights[entry->cell].of[side];
        }
        means[call] = sum;
    }
    return means;
}

struct call_means *table_total_means(const struct sample_table *table,
                                     const struct call_means *self)
{
    struct call_means *totals = g_memdup2(self, table->call_count * sizeof *self);

    for (uint32_t call = table->call_count - 1; call > 0; call--) {
        for (int side = 0; side < SIDES; side++)
            totals[table->calls[call].parent].of[side] += totals[call].of[side];
    }
    return totals;
}
