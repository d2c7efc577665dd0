#include "server/analysis/label_counts.h"

#include <string.h>

static void members_free(void *data)
{
    struct label_members *entry = data;

    g_array_unref(entry->members);
    g_free(entry);
}

static guint hash_label(const void *data)
{
    const struct label *label = data;

    return id_index_hash_text(label->name, id_index_hash_text(label->value, 0));
}

static int order_labels(const struct label *a, const struct label *b)
{
    return strcmp(a->name, b->name) ?: strcmp(a->value, b->value);
}

static gboolean labels_equal(const void *left, const void *right)
{
    return order_labels(left, right) == 0;
}

static int by_label(const void *left, const void *right)
{
    return order_labels(&(*(struct label_members *const *)left)->label,
                        &(*(struct label_members *const *)right)->label);
}

GPtrArray *cohort_labels(struct cohort cohort, size_t fewest)
{
    g_autoptr(GHashTable) index = g_hash_table_new(hash_label, labels_equal);
    GPtrArray *entries = g_ptr_array_new_with_free_func(members_free);

    for (uint32_t i = 0; i < cohort.count; i++) {
        for (struct label label = {0}; occurrence_next_label(cohort.items[i], &label);) {
            if (strcmp(label.name, "install") == 0 || strcmp(label.name, "run") == 0)
                continue;

            struct label_members *entry = g_hash_table_lookup(index, &label);

            if (!entry) {
                entry = g_new(struct label_members, 1);
                *entry = (struct label_members){label, g_array_new(false, false, sizeof i)};
                g_hash_table_insert(index, &entry->label, entry);
                g_ptr_array_add(entries, entry);
            }
            g_array_append_val(entry->members, i);
        }
    }
    for (guint i = entries->len; i-- > 0;) {
        if (((struct label_members *)entries->pdata[i])->members->len < fewest)
            g_ptr_array_remove_index_fast(entries, i);
    }
    g_ptr_array_sort(entries, by_label);
    return entries;
}
