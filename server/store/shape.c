#include "server/store/shape.h"

#include "server/profile/validate.h"
#include "server/store/encoding.h"
#include "server/store/intern.h"

#define NO_COLUMN UINT32_MAX

/* One column's, or one sampleless thread's, part in a cell. */
struct share {
    uint32_t label_set;
    uint32_t metric;
    uint32_t column;
    int64_t total;
};

static int compare_cells(const void *left, const void *right)
{
    const struct share *a = left;
    const struct share *b = right;

    if (a->label_set != b->label_set)
        return a->label_set < b->label_set ? -1 : 1;
    return (a->metric > b->metric) - (a->metric < b->metric);
}

static GArray *gather_shares(struct profile_shape *shape, struct transaction *transaction,
                             const struct profile *profile, const uint32_t *metrics)
{
    GArray *shares = g_array_new(FALSE, FALSE, sizeof(struct share));
    g_autofree bool *sampled = g_new0(bool, profile->threads->len + 1);

    for (guint i = 0; i < profile->lanes->len; i++) {
        const struct lane *lane = profile->lanes->pdata[i];
        uint32_t label_set = intern_labels(transaction, &lane->labels);

        sampled[lane->thread] = true;
        for (size_t column = 0; column < lane->column_count; column++) {
            struct share share = {label_set, metrics[lane->columns[column].metric], shares->len,
                                  lane->columns[column].total};

            g_array_append_val(shares, share);
        }
    }
    shape->cells = g_new(uint32_t, shares->len);
    shape->thread_label_sets = g_new(uint32_t, profile->threads->len);
    for (guint i = 0; i < profile->threads->len; i++) {
        struct share share = {
            .label_set = intern_labels(transaction,
                                       &g_array_index(profile->threads, struct thread, i).labels),
            .column = NO_COLUMN,
        };

        shape->thread_label_sets[i] = share.label_set;
        if (!sampled[i])
            g_array_append_val(shares, share);
    }
    g_array_sort(shares, compare_cells);
    return shares;
}

/* Merges the sorted shares in place, leaving one for each cell. */
static void merge_shares(GArray *shares, uint32_t *cell_of_column)
{
    struct share *all = (struct share *)shares->data;
    guint cells = 0;

    for (guint i = 0; i < shares->len; i++) {
        struct share share = all[i];

        if (cells && compare_cells(&all[cells - 1], &share) == 0)
            all[cells - 1].total += share.total;
        else
            all[cells++] = share;
        if (share.column != NO_COLUMN)
            cell_of_column[share.column] = cells - 1;
    }
    g_array_set_size(shares, cells);
}

void profile_shape_init(struct profile_shape *shape, struct transaction *transaction,
                        const struct profile *profile)
{
    g_autoptr(GString) packed = g_string_new(NULL);
    uint32_t metrics[MAX_METRICS] = {0};

    shape->totals = g_string_new(NULL);
    put_real(packed, profile_fleet_scale(profile));
    put_number(packed, profile->metrics->len);
    for (guint i = 0; i < profile->metrics->len; i++) {
        metrics[i] = intern_metric(transaction, &g_array_index(profile->metrics, struct metric, i));
        put_number(packed, metrics[i]);
    }

    g_autoptr(GArray) cells = gather_shares(shape, transaction, profile, metrics);

    merge_shares(cells, shape->cells);
    put_number(packed, cells->len);
    for (guint i = 0; i < cells->len; i++) {
        const struct share *cell = &g_array_index(cells, struct share, i);

        put_number(packed, cell->label_set);
        put_number(packed, cell->metric);
        put_number(shape->totals, cell->total);
    }
    put_number(packed, profile->losses->len);
    for (guint i = 0; i < profile->losses->len; i++) {
        const struct loss *loss = &g_array_index(profile->losses, struct loss, i);

        put_text(packed, loss->reason);
        put_number(shape->totals, loss->count);
    }
    shape->row = intern_shape(transaction, packed);
}

void profile_shape_clear(struct profile_shape *shape)
{
    g_string_free(shape->totals, TRUE);
    g_free(shape->thread_label_sets);
    g_free(shape->cells);
}
