#include "server/store/vector.h"

#include <string.h>

/* Of a digit in sorting. Short vectors take short digits, or counting them would cost the most. */
#define LONG_DIGIT_BITS 11
#define SHORT_DIGIT_BITS 7

void vector_clear(struct vector *vector)
{
    g_free(vector->stacks);
    g_free(vector->values);
    *vector = (struct vector){0};
}

size_t vector_extend(struct vector *vector, size_t count)
{
    if (vector->count + count >= vector->capacity) {
        vector->capacity = MAX(vector->count + count + 1, 2 * vector->capacity);
        g_assert(vector->capacity > 0);
        vector->stacks = g_renew(uint32_t, vector->stacks, vector->capacity);
        vector->values = g_renew(int64_t, vector->values, vector->capacity);
    }
    vector->count += count;
    return vector->count - count;
}

void vector_append(struct vector *vector, const struct vector *other)
{
    size_t first = vector_extend(vector, other->count);

    if (!other->count)
        return;
    memcpy(vector->stacks + first, other->stacks, other->count * sizeof *other->stacks);
    memcpy(vector->values + first, other->values, other->count * sizeof *other->values);
}

static void swap(struct vector *one, struct vector *other)
{
    struct vector kept = *one;

    *one = *other;
    *other = kept;
}

static void sort_by_digit(const struct vector *from, struct vector *to, unsigned shift,
                          uint32_t radix)
{
    uint32_t places[1 << LONG_DIGIT_BITS];

    memset(places, 0, radix * sizeof *places);
    for (size_t i = 0; i < from->count; i++)
        places[from->stacks[i] >> shift & (radix - 1)]++;
    for (uint32_t digit = 0, place = 0; digit < radix; digit++) {
        place += places[digit];
        places[digit] = place - places[digit];
    }
    for (size_t i = 0; i < from->count; i++) {
        uint32_t place = places[from->stacks[i] >> shift & (radix - 1)]++;

        to->stacks[place] = from->stacks[i];
        to->values[place] = from->values[i];
    }
}

/* Every sample passes through here three times; a radix sort takes a tenth of qsort's time. */
void vector_sort(struct vector *vector)
{
    g_auto(Vector) other = {0};
    unsigned bits = vector->count >> LONG_DIGIT_BITS ? LONG_DIGIT_BITS : SHORT_DIGIT_BITS;
    uint64_t used_bits = 0;

    vector_extend(&other, vector->count);
    for (size_t i = 0; i < vector->count; i++)
        used_bits |= vector->stacks[i];
    for (unsigned shift = 0; used_bits >> shift; shift += bits) {
        sort_by_digit(vector, &other, shift, 1U << bits);
        swap(vector, &other);
    }
}

static void merge_neighbours(struct vector *vector)
{
    size_t kept = 0;

    for (size_t i = 0; i < vector->count;) {
        uint32_t stack = vector->stacks[i];
        int64_t sum = 0;

        for (; i < vector->count && vector->stacks[i] == stack; i++)
            sum += vector->values[i];
        vector->stacks[kept] = stack;
        vector->values[kept] = sum;
        kept += sum != 0;
    }
    vector->count = kept;
}

void vector_reduce(struct vector *vector)
{
    vector_sort(vector);
    merge_neighbours(vector);
}

bool vector_cancel(struct vector *one, struct vector *other)
{
    bool any = false;

    for (size_t left = 0, right = 0; left < one->count && right < other->count;) {
        uint32_t stack = MIN(one->stacks[left], other->stacks[right]);
        bool in_one = one->stacks[left] == stack;
        bool in_other = other->stacks[right] == stack;
        int64_t common = in_one && in_other ? MIN(one->values[left], other->values[right]) : 0;

        one->values[left] -= common;
        other->values[right] -= common;
        any |= common != 0;
        left += in_one;
        right += in_other;
    }
    merge_neighbours(one);
    merge_neighbours(other);
    return any;
}

static size_t copy_rest(struct vector *to, size_t at, const struct vector *from, size_t first)
{
    for (size_t i = first; i < from->count; i++, at++) {
        to->stacks[at] = from->stacks[i];
        to->values[at] = from->values[i];
    }
    return at;
}

void vector_add(struct vector *sum, const struct vector *other)
{
    g_auto(Vector) merged = {0};
    size_t left = 0;
    size_t right = 0;
    size_t kept = 0;

    vector_extend(&merged, sum->count + other->count);
    /* Written without branches, which would be guessed wrong half the time. */
    while (left < sum->count && right < other->count) {
        uint32_t stack = MIN(sum->stacks[left], other->stacks[right]);
        bool from_left = sum->stacks[left] == stack;
        bool from_right = other->stacks[right] == stack;

        merged.stacks[kept] = stack;
        merged.values[kept++] = sum->values[left] * from_left + other->values[right] * from_right;
        left += from_left;
        right += from_right;
    }
    merged.count = copy_rest(&merged, copy_rest(&merged, kept, sum, left), other, right);
    swap(sum, &merged);
}

void vector_thin(struct vector *vector, size_t stride)
{
    double total = 0;
    double passed = 0;
    size_t kept = 0;

    for (size_t i = 0; i < vector->count; i++)
        total += (double)vector->values[i];

    double step = total * (double)stride / (double)MAX(vector->count, 1);

    for (size_t i = 0; i < vector->count; i++) {
        passed += (double)vector->values[i];
        if (passed < step)
            continue;
        passed = 0;
        vector->stacks[kept] = vector->stacks[i];
        vector->values[kept++] = vector->values[i];
    }
    vector->count = kept;
}
