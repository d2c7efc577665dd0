#include "server/profile/labels.h"

#include <string.h>

/* The position of the name, or where it would go. */
static size_t find(const struct labels *labels, const char *name, bool *found)
{
    size_t low = 0;
    size_t high = labels->count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (strcmp(labels->items[middle].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *found = low < labels->count && strcmp(labels->items[low].name, name) == 0;
    return low;
}

void labels_set(struct labels *labels, const char *name, const char *value)
{
    bool found = false;
    size_t at = find(labels, name, &found);
    struct label label = {0};

    /* Copy first: the arguments may be this set's own text. */
    if (value && *value)
        label = (struct label){g_strdup(name), g_strdup(value)};
    if (found) {
        g_free(labels->items[at].name);
        g_free(labels->items[at].value);
    }
    if (found && label.name) {
        labels->items[at] = label;
    } else if (found) {
        labels->count--;
        memmove(labels->items + at, labels->items + at + 1, (labels->count - at) * sizeof label);
    } else if (label.name) {
        labels->items = g_renew(struct label, labels->items, labels->count + 1);
        memmove(labels->items + at + 1, labels->items + at, (labels->count - at) * sizeof label);
        labels->items[at] = label;
        labels->count++;
    }
}

void labels_merge(struct labels *labels, const struct labels *others)
{
    if (others && others->count && !labels->count) {
        labels->items = g_renew(struct label, labels->items, others->count);
        for (; labels->count < others->count; labels->count++)
            labels->items[labels->count] =
                (struct label){g_strdup(others->items[labels->count].name),
                               g_strdup(others->items[labels->count].value)};
        return;
    }
    for (size_t i = 0; others && i < others->count; i++)
        labels_set(labels, others->items[i].name, others->items[i].value);
}

const char *labels_get(const struct labels *labels, const char *name)
{
    bool found = false;
    size_t at = find(labels, name, &found);

    return found ? labels->items[at].value : "";
}

void labels_pack(const struct labels *labels, GString *packed)
{
    for (size_t i = 0; i < labels->count; i++) {
        g_string_append_len(packed, labels->items[i].name, strlen(labels->items[i].name) + 1);
        g_string_append_len(packed, labels->items[i].value, strlen(labels->items[i].value) + 1);
    }
}

void labels_unpack(struct labels *labels, const char *packed, size_t size)
{
    for (size_t at = 0; at < size;) {
        const char *name = packed + at;
        const char *name_end = memchr(name, 0, size - at);
        const char *value_end =
            name_end ? memchr(name_end + 1, 0, packed + size - name_end - 1) : NULL;

        if (!value_end)
            return;
        labels_set(labels, name, name_end + 1);
        at = value_end + 1 - packed;
    }
}

void labels_clear(struct labels *labels)
{
    for (size_t i = 0; i < labels->count; i++) {
        g_free(labels->items[i].name);
        g_free(labels->items[i].value);
    }
    g_free(labels->items);
    *labels = (struct labels){0};
}
