/* Reads JSON by a table of rules, without holding it as a tree or recursing. */
#ifndef FIELDPROF_FORMATS_JSON_WALK_H
#define FIELDPROF_FORMATS_JSON_WALK_H

#include "server/formats/input.h"
#include "server/formats/text.h"

/* The place of the document itself. Readers number the other places from 1. */
#define JSON_DOCUMENT 0

enum json_kind {
    KIND_OBJECT,
    KIND_ARRAY,
    KIND_TEXT,
    KIND_NUMBER,  /* this and the next two may be written as text */
    KIND_INTEGER, /* within +-2^53 */
    KIND_DETAIL,  /* a number that we can do without; anything else is passed over */
    KIND_OTHER,
};

/* Inside `parent`, the member `key` (or with NULL, every element) has this kind and is `place`.
 * Members without a rule, and members that are null, are passed over. */
struct json_rule {
    int parent;
    const char *key;
    enum json_kind kind;
    int place;
};

struct json_value {
    size_t offset;
    double number;
    struct span text; /* valid during the callback */
};

struct json_walk {
    const struct json_rule *rules; /* ends with a rule whose place is 0 */
    /* At a number or text, and at the start of an object or array. */
    bool (*on_value)(void *context, int place, const struct json_value *value, GError **error);
    /* At the end of an object or array. */
    bool (*on_end)(void *context, int place, GError **error);
    void *context;
};

/* Any error starts with its line and offset. */
bool json_walk(const struct input *input, const struct json_walk *walk, GError **error);

/* Puts the line and offset before the error's message. Returns false. */
bool json_locate(const struct input *input, size_t offset, GError **error);

/* Whether the input starts as a JSON object or a list of them does. */
bool looks_like_json(const struct input *input);

#endif
