#include "server/store/clickhouse/view_rows.h"

#include "server/store/clickhouse/sums.h"

struct gathering {
    struct view *view;
    GHashTable *numbers; /* a group's texts, joined, to its number */
};

static uint32_t find_group(const struct census_row *row, const struct kind_cell *cell,
                           void *context)
{
    struct gathering *gathering = context;
    GArray *groups = gathering->view->groups;
    struct view_group group = {.divisor = !cell->metric->gauge};
    GString *key = g_string_new(NULL);
    void *number = NULL;

    for (int i = 0; i < GROUP_METRIC; i++) {
        const char *own = labels_get(cell->labels, view_labels[i]);

        group.texts[i] = *own ? own : labels_get(&row->kind->labels, view_labels[i]);
    }
    group.texts[GROUP_METRIC] = cell->metric->name;
    group.texts[GROUP_UNIT] = cell->metric->unit;
    for (int i = 0; i < GROUP_TEXTS; i++)
        put_text(key, group.texts[i]);

    g_autoptr(GBytes) bytes = g_string_free_to_bytes(key);

    if (!g_hash_table_lookup_extended(gathering->numbers, bytes, NULL, &number)) {
        number = GUINT_TO_POINTER(g_array_append_val(groups, group)->len - 1);
        g_hash_table_insert(gathering->numbers, g_bytes_ref(bytes), number);
    }

    struct view_group *found = &g_array_index(groups, struct view_group, GPOINTER_TO_UINT(number));

    if (cell->metric->gauge && found->last_counted != row->number)
        found->divisor += row->profiles;
    found->last_counted = row->number;
    return GPOINTER_TO_UINT(number);
}

static void add_values(uint32_t group, const struct stack_values *values, void *context)
{
    GArray *rows = ((struct gathering *)context)->view->rows;

    for (size_t i = 0; i < values->count; i++)
        if (values->values[i])
            g_array_append_vals(rows,
                                &(struct view_row){group, values->nodes[i], values->values[i]}, 1);
}

static int compare_rows(const void *left, const void *right)
{
    const struct view_row *a = left;
    const struct view_row *b = right;

    if (a->group != b->group)
        return a->group < b->group ? -1 : 1;
    return (a->item > b->item) - (a->item < b->item);
}

static void merge_repeats(GArray *rows)
{
    guint kept = 0;

    g_array_sort(rows, compare_rows);

    struct view_row *all = (struct view_row *)rows->data;

    for (guint i = 0; i < rows->len; i++) {
        if (kept && compare_rows(&all[kept - 1], &all[i]) == 0)
            all[kept - 1].self += all[i].self;
        else
            all[kept++] = all[i];
    }
    g_array_set_size(rows, kept);
}

/* Of one frame, the latest row that was made for it, and the latest stack counted there. */
struct latest {
    guint row_plus_one;
    guint stack_plus_one;
};

static GArray *function_rows(const struct call_tree *tree, const GArray *stacks)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct view_row));
    g_autofree struct latest *frames = g_new0(struct latest, tree->frame_count + 1);
    guint group_start = 0;

    for (guint i = 0; i < stacks->len; i++) {
        const struct view_row *stack = &g_array_index(stacks, struct view_row, i);

        group_start = i && stack[-1].group != stack->group ? rows->len : group_start;
        for (uint32_t node = stack->item; node != ROOT_NODE; node = tree->nodes[node].parent) {
            struct view_row fresh = {stack->group, tree->nodes[node].frame};
            struct latest *latest = &frames[fresh.item];

            if (latest->row_plus_one <= group_start)
                latest->row_plus_one = g_array_append_val(rows, fresh)->len;

            struct view_row *row = &g_array_index(rows, struct view_row, latest->row_plus_one - 1);

            row->self += node == stack->item ? stack->self : 0;
            row->total += latest->stack_plus_one == i + 1 ? 0 : stack->self;
            latest->stack_plus_one = i + 1;
        }
    }
    return rows;
}

struct view *view_read(struct inquiry *inquiry, const struct selection *selection, bool by_function,
                       GError **error)
{
    struct view *view = g_new(struct view, 1);
    g_autoptr(GHashTable) numbers =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    struct gathering gathering = {view, numbers};
    struct summing summing = {selection,  GROUP_BY_NAME, WHOLE_RANGE,
                              find_group, add_values,    &gathering};

    *view = (struct view){inquiry_tree(inquiry, GROUP_BY_NAME),
                          g_array_new(FALSE, FALSE, sizeof(struct view_group)),
                          g_array_new(FALSE, FALSE, sizeof(struct view_row))};
    if (!sums_read(inquiry, &summing, error)) {
        view_free(view);
        return NULL;
    }
    merge_repeats(view->rows);
    if (by_function) {
        g_autoptr(GArray) stacks = view->rows;

        view->rows = function_rows(view->tree, stacks);
    }
    return view;
}

void view_free(void *view)
{
    g_array_unref(((struct view *)view)->groups);
    g_array_unref(((struct view *)view)->rows);
    g_free(view);
}
