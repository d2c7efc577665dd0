#include "server/query/counter.h"

#include "server/profile/id_index.h"

#include <string.h>

#define BYTES_PER_NAME 80

struct counter {
    GArray *counts;
    GArray *rounds;
    struct id_index index;
    size_t bytes;
};

static void named_count_clear(void *data)
{
    g_free(((struct named_count *)data)->name);
}

struct counter *counter_new(void)
{
    struct counter *counter = g_new0(struct counter, 1);

    counter->counts = g_array_new(FALSE, FALSE, sizeof(struct named_count));
    counter->rounds = g_array_new(FALSE, TRUE, sizeof(uint64_t));
    g_array_set_clear_func(counter->counts, named_count_clear);
    return counter;
}

static uint32_t find_or_add(struct counter *counter, const char *name)
{
    uint32_t hash = id_index_hash_text(name, 0);

    ID_INDEX_FOR_EACH (row, &counter->index, hash) {
        if (strcmp(g_array_index(counter->counts, struct named_count, row).name, name) == 0)
            return row;
    }

    struct named_count entry = {g_strdup(name), 0};

    counter->bytes += BYTES_PER_NAME + strlen(name);
    id_index_add(&counter->index, hash, counter->counts->len);
    g_array_append_val(counter->counts, entry);
    g_array_set_size(counter->rounds, counter->counts->len);
    return counter->counts->len - 1;
}

void counter_add_once(struct counter *counter, const char *name, int64_t amount, uint64_t round)
{
    uint32_t row = find_or_add(counter, name);
    struct named_count *entry = &g_array_index(counter->counts, struct named_count, row);

    if (round == 0 || g_array_index(counter->rounds, uint64_t, row) != round)
        entry->count = add_capped(entry->count, amount);
    g_array_index(counter->rounds, uint64_t, row) = round;
}

void counter_add(struct counter *counter, const char *name, int64_t amount)
{
    counter_add_once(counter, name, amount, 0);
}

size_t counter_bytes(const struct counter *counter)
{
    return counter->bytes;
}

static int compare_counts(const void *left, const void *right)
{
    const struct named_count *a = left;
    const struct named_count *b = right;

    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return strcmp(a->name, b->name);
}

GArray *counter_finish(struct counter *counter)
{
    GArray *counts = counter->counts;

    g_array_sort(counts, compare_counts);
    g_array_unref(counter->rounds);
    id_index_clear(&counter->index);
    g_free(counter);
    return counts;
}
