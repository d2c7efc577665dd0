#include "server/formats/text.h"

#include "server/profile/id_index.h"

#include <math.h>
#include <xxhash.h>

#define SNIFFED_BYTES 4096
#define MAX_NUMBER_BYTES 64
/* So many digits are exact in a double. */
#define EXACT_DIGITS 15

struct span span_take_first_word(struct span *span)
{
    struct span word = {span->start, span->start};

    while (word.end < span->end && !g_ascii_isspace(*word.end))
        word.end++;
    *span = span_trim((struct span){word.end, span->end});
    return word;
}

struct span span_take_last_word(struct span *span)
{
    struct span word = {span->end, span->end};

    while (word.start > span->start && !g_ascii_isspace(word.start[-1]))
        word.start--;
    *span = span_trim((struct span){span->start, word.start});
    return word;
}

const char *span_text(struct span span, GString *scratch)
{
    g_string_set_size(scratch, span_length(span));
    return memcpy(scratch->str, span.start, span_length(span));
}

static bool short_integer(struct span span, double *number)
{
    uint64_t value = 0;

    if (span_length(span) > EXACT_DIGITS)
        return false;
    for (const char *digit = span.start; digit < span.end; digit++) {
        if (!g_ascii_isdigit(*digit))
            return false;
        value = value * 10 + (uint64_t)(*digit - '0');
    }
    *number = (double)value;
    return true;
}

bool span_number(struct span span, double *number)
{
    size_t length = span_length(span);
    char text[MAX_NUMBER_BYTES];
    char *end = NULL;

    if (length == 0 || length >= sizeof text)
        return false;
    if (short_integer(span, number))
        return true;
    memcpy(text, span.start, length);
    text[length] = 0;
    *number = g_ascii_strtod(text, &end);
    return strspn(text, "0123456789+-.eE") == length && !*end && isfinite(*number);
}

const char *decimal_text(int64_t number, int places, char text[static DECIMAL_TEXT_SIZE])
{
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    char *at = text + DECIMAL_TEXT_SIZE - 1;

    *at = 0;
    for (; places > 0; places--, rest /= 10)
        if (rest % 10 || *at)
            *--at = (char)('0' + rest % 10);
    if (*at)
        *--at = '.';
    do
        *--at = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0)
        *--at = '-';
    return at;
}

struct lines lines_of(const char *data, size_t size)
{
    return (struct lines){{data, data + size}, memchr(data, '\n', size) ? '\n' : '\r', 0, false};
}

bool lines_next(struct lines *lines, struct span *line)
{
    if (span_length(lines->rest) == 0)
        return false;

    const char *end = memchr(lines->rest.start, lines->terminator, span_length(lines->rest));

    *line = (struct span){lines->rest.start, end ? end : lines->rest.end};
    lines->rest.start = end ? end + 1 : lines->rest.end;
    lines->terminated = end != NULL;
    lines->number++;
    return true;
}

bool looks_like_text(const char *data, size_t size)
{
    for (size_t i = 0; i < MIN(size, SNIFFED_BYTES); i++)
        if ((unsigned char)data[i] < '\t')
            return false;
    return true;
}

static guint hash_string(const void *string)
{
    const GString *text = string;

    return XXH3_64bits_withSeed(text->str, text->len, id_index_seed);
}

static void string_free(void *string)
{
    g_string_free(string, TRUE);
}

GHashTable *string_keyed_table_new(void)
{
    return g_hash_table_new_full(hash_string, (GEqualFunc)g_string_equal, string_free, NULL);
}

const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}
