#include <stdlib.h>
#include <string.h>

#include "editor.h"

#define SHORTEST_WORD 4
#define OUTLINE_STEPS 48

static _Thread_local volatile uint32_t result;

static uint32_t next_random(uint32_t *seed)
{
    *seed = *seed * 1664525 + 1013904223;
    return *seed >> 8;
}

struct word make_word(uint32_t *seed)
{
    struct word word = {{0}};
    size_t length = SHORTEST_WORD + next_random(seed) % (WORD_SIZE - SHORTEST_WORD);

    for (size_t i = 0; i < length; i++)
        word.letters[i] = (char)('a' + next_random(seed) % 26);
    return word;
}

int compare_words(const void *left, const void *right)
{
    return memcmp(left, right, WORD_SIZE);
}

NOT_INLINED void draw_glyph(int glyph, int size)
{
    for (int pixel = 0; pixel < size * size; pixel++) {
        int row = pixel / size;
        double x = (double)(pixel % size) / size;
        double y = (double)row / size;

        for (int step = 0; step < OUTLINE_STEPS; step++) {
            x = (x * x - y * y) / 4 + glyph / 1024.0;
            y = x * y / 2 + 0.25;
        }
        result += x > y;
    }
}

NOT_INLINED void hash_text(size_t bytes)
{
    uint32_t hash = 2166136261;

    for (size_t i = 0; i < bytes; i++)
        hash = (hash ^ (uint8_t)i) * 16777619;
    result = hash;
}

NOT_INLINED void check_spelling(const struct dictionary *dictionary, int words)
{
    uint32_t seed = 7;

    for (int i = 0; i < words; i++) {
        struct word word = make_word(&seed);

        result += !bsearch(&word, dictionary->words, dictionary->count, sizeof word, compare_words);
    }
}
