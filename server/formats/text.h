/* Lines and words of the text formats, without copying. */
#ifndef FIELDPROF_FORMATS_TEXT_H
#define FIELDPROF_FORMATS_TEXT_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct span {
    const char *start;
    const char *end;
};

static inline size_t span_length(struct span span)
{
    return (size_t)(span.end - span.start);
}

static inline bool span_starts_with(struct span span, const char *prefix)
{
    return span_length(span) >= strlen(prefix) && memcmp(span.start, prefix, strlen(prefix)) == 0;
}

static inline bool span_equals(struct span span, const char *text)
{
    return span_length(span) == strlen(text) && span_starts_with(span, text);
}

static inline bool span_contains(struct span span, char character)
{
    return memchr(span.start, character, span_length(span)) != NULL;
}

static inline struct span span_trim(struct span span)
{
    while (span.start < span.end && g_ascii_isspace(*span.start))
        span.start++;
    while (span.start < span.end && g_ascii_isspace(span.end[-1]))
        span.end--;
    return span;
}

/* For "%.*s" in a message. */
#define MAX_QUOTED_BYTES 60
#define SPAN_QUOTED(span) (int)MIN(span_length(span), MAX_QUOTED_BYTES), (span).start

/* Each takes a word off a trimmed span, and trims what is left. */
struct span span_take_first_word(struct span *span);
struct span span_take_last_word(struct span *span);

/* The span as a C string in `scratch`, valid until that changes. A NUL would cut it. */
const char *span_text(struct span span, GString *scratch);

/* Whether the whole span is a finite decimal number, such as 12, 0.5 or 1e6. */
bool span_number(struct span span, double *number);

#define DECIMAL_TEXT_SIZE 24

/* `number` divided by ten to the `places`, without trailing zeros. Points into `text`. Several
 * times quicker than printf, which would be most of an export's time. */
const char *decimal_text(int64_t number, int places, char text[static DECIMAL_TEXT_SIZE]);

struct lines {
    struct span rest;
    char terminator;
    size_t number;   /* of the latest line, from 1 */
    bool terminated; /* whether the latest line had its end */
};

/* Lines may end in LF, CRLF or, throughout, CR. */
struct lines lines_of(const char *data, size_t size);
bool lines_next(struct lines *lines, struct span *line);

/* Whether the first few kilobytes are free of the bytes that binary formats are full of. */
bool looks_like_text(const char *data, size_t size);

/* A table that owns its keys, which are GStrings. No input can be made to collide. */
GHashTable *string_keyed_table_new(void);

/* What follows the last slash. */
const char *base_name(const char *path);

#endif
