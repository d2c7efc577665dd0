#include "server/symbols/spans.h"

GArray *spans_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct span));
}

void spans_add(GArray *spans, uint64_t start, uint64_t end, uint32_t owner)
{
    struct span span = {start, end, owner};

    if (start < end)
        g_array_append_val(spans, span);
}

static int compare_starts(const void *left, const void *right)
{
    const struct span *a = left;
    const struct span *b = right;

    return (a->start > b->start) - (a->start < b->start);
}

/* `open` holds the spans that have begun, by owner. Emits what they cover from `at` to `until`. */
static void emit_open(GArray *open, uint64_t at, uint64_t until, GArray *flat)
{
    while (open->len) {
        const struct span *top = span_at(open, open->len - 1);

        if (top->end > at) {
            spans_add(flat, at, MIN(top->end, until), top->owner);
            if (top->end > until)
                return;
            at = top->end;
        }
        g_array_set_size(open, open->len - 1);
    }
}

void spans_flatten(GArray *spans)
{
    if (spans->len < 2)
        return;
    g_array_sort(spans, compare_starts);

    g_autoptr(GArray) sorted = g_array_copy(spans);
    g_autoptr(GArray) open = spans_new();

    g_array_set_size(spans, 0);
    for (size_t i = 0; i < sorted->len; i++) {
        const struct span *span = span_at(sorted, i);
        size_t place = open->len;

        while (place > 0 && span_at(open, place - 1)->owner > span->owner)
            place--;
        g_array_insert_vals(open, place, span, 1);
        emit_open(open, span->start, i + 1 < sorted->len ? span[1].start : UINT64_MAX, spans);
    }
}

size_t spans_search(const GArray *spans, uint64_t address)
{
    size_t low = 0;

    for (size_t high = spans->len; low < high;) {
        size_t middle = (low + high) / 2;

        if (span_at(spans, middle)->end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct span *spans_find(const GArray *spans, uint64_t address)
{
    size_t index = spans_search(spans, address);

    return index < spans->len && span_at(spans, index)->start <= address ? span_at(spans, index)
                                                                         : NULL;
}
