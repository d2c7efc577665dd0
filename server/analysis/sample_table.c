#include "server/analysis/sample_table.h"

/* Counts while the table is measured, and then where the next of each goes. */
struct room {
    uint32_t calls;
    uint32_t entries;
};

struct layout {
    const struct call_tree *shape;
    const uint32_t *node_of; /* or NULL */
    uint32_t *own;           /* by node: its own entries, and then where the next goes */
    struct room *under;      /* by node: what lies at or under it */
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

static void measure_layout(const struct layout *layout, struct cohort cohort)
{
    for (size_t i = 0; i < cohort.count; i++) {
        for (size_t j = 0; j < cohort.items[i]->sample_count; j++)
            layout->own[node_of(layout, &cohort.items[i]->samples[j])]++;
    }
    for (uint32_t node = layout->shape->node_count - 1; node != ROOT_NODE; node--) {
        struct room *room = &layout->under[node];

        if (!room->entries && !layout->own[node])
            continue;

        struct room *parent = &layout->under[layout->shape->nodes[node].parent];

        room->entries += layout->own[node];
        parent->entries += room->entries;
        parent->calls += ++room->calls;
    }
    layout->under[ROOT_NODE].entries += layout->own[ROOT_NODE];
    layout->under[ROOT_NODE].calls++;
}

static void place_call(struct sample_table *table, const struct layout *layout, uint32_t node,
                       struct room place, uint32_t parent)
{
    table->calls[place.calls] = (struct table_call){
        .parent = parent,
        .frame = layout->shape->nodes[node].frame,
        .end = place.calls + layout->under[node].calls,
        .first_entry = place.entries,
    };
    table->nodes[place.calls] = node;
    layout->under[node] = (struct room){place.calls + 1, place.entries + layout->own[node]};
    layout->own[node] = place.entries;
}

static void place_calls(struct sample_table *table, const struct layout *layout)
{
    g_autofree uint32_t *call_of = g_new(uint32_t, layout->shape->node_count);

    call_of[ROOT_NODE] = 0;
    place_call(table, layout, ROOT_NODE, (struct room){0}, 0);
    for (uint32_t node = 1; node < layout->shape->node_count; node++) {
        struct room size = layout->under[node];

        if (!size.calls)
            continue;

        uint32_t parent = layout->shape->nodes[node].parent;
        struct room *next = &layout->under[parent];

        call_of[node] = next->calls;
        place_call(table, layout, node, *next, call_of[parent]);
        next->calls += size.calls;
        next->entries += size.entries;
    }
}

static void place_entries(struct sample_table *table, const struct layout *layout,
                          struct cohort cohort, const uint32_t *cells)
{
    for (size_t i = 0; i < cohort.count; i++) {
        const struct occurrence *occurrence = cohort.items[i];
        uint32_t cell = cells ? cells[i] : i;

        for (size_t j = 0; j < occurrence->sample_count; j++) {
            const struct sample *sample = &occurrence->samples[j];

            table->entries[layout->own[node_of(layout, sample)]++] =
                (struct table_entry){cell, sample->value};
        }
    }
}

static void index_frames(struct sample_table *table)
{
    uint32_t *starts = table->frame_starts = g_new0(uint32_t, table->frame_count + 2);

    table->frame_calls = g_new(uint32_t, table->call_count);
    for (uint32_t call = 1; call < table->call_count; call++)
        starts[table->calls[call].frame + 2]++;
    for (uint32_t frame = 0; frame < table->frame_count; frame++)
        starts[frame + 2] += starts[frame + 1];
    for (uint32_t call = 1; call < table->call_count; call++)
        table->frame_calls[starts[table->calls[call].frame + 1]++] = call;
}

struct sample_table *sample_table_new(const struct call_tree *tree,
                                      const struct reshaped_tree *reshaped, struct cohort cohort,
                                      const uint32_t *cells)
{
    const struct call_tree *shape = reshaped ? reshaped->shape : tree;
    g_autofree uint32_t *own = g_new0(uint32_t, shape->node_count);
    g_autofree struct room *under = g_new0(struct room, shape->node_count);
    struct layout layout = {shape, reshaped ? reshaped->node_of : NULL, own, under};
    struct sample_table *table = g_new0(struct sample_table, 1);

    measure_layout(&layout, cohort);
    table->names = tree;
    table->frame_count = tree->frame_count;
    table->call_count = under[ROOT_NODE].calls;
    table->calls = g_new(struct table_call, table->call_count + 1);
    table->calls[table->call_count] = (struct table_call){.first_entry = under[ROOT_NODE].entries};
    table->nodes = g_new(uint32_t, table->call_count);
    table->entries = g_new(struct table_entry, under[ROOT_NODE].entries + 1);
    place_calls(table, &layout);
    g_clear_pointer(&under, g_free);
    place_entries(table, &layout, cohort, cells);
    index_frames(table);
    return table;
}

void sample_table_free(struct sample_table *table)
{
    g_free(table->calls);
    g_free(table->entries);
    g_free(table->nodes);
    g_free(table->frame_starts);
    g_free(table->frame_calls);
    g_free(table);
}

size_t table_sum_call(const struct sample_table *table, uint32_t call, enum measure measure,
                      double *sums)
{
    uint32_t after = measure == MEASURE_SELF ? call + 1 : table->calls[call].end;
    uint32_t first = table->calls[call].first_entry;
    uint32_t end = table->calls[after].first_entry;

    for (uint32_t i = first; i < end; i++)
        sums[table->entries[i].cell] += table->entries[i].value;
    return end - first;
}

size_t table_sum_function(const struct sample_table *table, uint32_t frame, enum measure measure,
                          double *sums)
{
    uint32_t counted_until = 0;
    size_t entries = 0;

    for (uint32_t i = table->frame_starts[frame]; i < table->frame_starts[frame + 1]; i++) {
        uint32_t call = table->frame_calls[i];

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
