/* Protobuf, field by field, for other people's schemas. protobuf-c can't say where a message is
 * damaged, and needs many times a large pprof file's size to hold a message for each sample. */
#ifndef FIELDPROF_FORMATS_PROTOBUF_H
#define FIELDPROF_FORMATS_PROTOBUF_H

#include "server/formats/text.h"
#include "server/profile/error.h"

/* The bit of a field's first byte that only the two wire types of fixed width have. */
#define PROTOBUF_FIXED_WIDTH 1

/* Shared by the cursors over one input. After a fault they all stop. */
struct protobuf_source {
    const char *start;
    const char *fault_at; /* or NULL */
    const char *fault;
};

struct protobuf_cursor {
    struct span rest;
    struct protobuf_source *source;
};

struct protobuf_field {
    const char *at;
    uint32_t number;
    bool delimited;
    uint64_t value;    /* unless delimited */
    struct span bytes; /* if delimited; otherwise the encoded value */
};

/* False at the end, and at a fault. */
bool protobuf_next(struct protobuf_cursor *cursor, struct protobuf_field *field);
/* The same, passing over fields of other numbers. */
bool protobuf_next_of(struct protobuf_cursor *cursor, uint32_t number,
                      struct protobuf_field *field);

bool protobuf_long_varint(struct protobuf_cursor *cursor, uint64_t *value);

static inline bool protobuf_next_varint(struct protobuf_cursor *cursor, uint64_t *value)
{
    if (cursor->rest.start == cursor->rest.end)
        return false;

    const uint8_t *bytes = (const uint8_t *)cursor->rest.start;

    if (bytes[0] < 0x80) {
        *value = bytes[0];
        cursor->rest.start++;
    } else if (span_length(cursor->rest) > 1 && bytes[1] < 0x80) {
        *value = (bytes[0] & 0x7f) | (uint64_t)bytes[1] << 7;
        cursor->rest.start += 2;
    } else {
        return protobuf_long_varint(cursor, value);
    }
    return true;
}

/* Over a repeated field's numbers, packed or not. */
static inline struct protobuf_cursor protobuf_numbers(struct protobuf_source *source,
                                                      const struct protobuf_field *field)
{
    return (struct protobuf_cursor){field->bytes, source};
}

/* Over a field that must be a message or text; anything else is a fault. */
struct protobuf_cursor protobuf_enter(struct protobuf_source *source,
                                      const struct protobuf_field *field);

/* Reads a message's integer fields into `values`, by number, and passes over the rest. */
void protobuf_integers(struct protobuf_source *source, const struct protobuf_field *message,
                       uint64_t *values, size_t count);

/* Keeps the first fault only. The text is static. Returns false. */
bool protobuf_fault(struct protobuf_source *source, const char *at, const char *fault);

/* Fails with the fault and its offset, if there was one. */
bool protobuf_check(const struct protobuf_source *source, GError **error);

void protobuf_put_varint(GString *out, uint64_t value);
/* Leaves out a 0. */
void protobuf_put_integer(GString *out, uint32_t number, uint64_t value);
void protobuf_put_bytes(GString *out, uint32_t number, const char *data, size_t size);

/* What is appended between the two becomes a delimited field. */
size_t protobuf_begin(GString *out, uint32_t number);
void protobuf_end(GString *out, size_t begun);

#endif
