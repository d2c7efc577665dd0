#include "server/formats/protobuf.h"

#define MAX_VARINT_BYTES 10
#define MAX_FIELD_NUMBER ((1U << 29) - 1)
#define TYPE_BITS 3

enum wire_type {
    TYPE_VARINT = 0,
    TYPE_64_BITS = 1,
    TYPE_DELIMITED = 2,
    TYPE_32_BITS = 5
};

bool protobuf_fault(struct protobuf_source *source, const char *at, const char *fault)
{
    if (!source->fault) {
        source->fault_at = at;
        source->fault = fault;
    }
    return false;
}

bool protobuf_check(const struct protobuf_source *source, GError **error)
{
    return !source->fault || refuse(error, ERROR_BAD_INPUT, "offset %td: %s",
                                    source->fault_at - source->start, source->fault);
}

bool protobuf_long_varint(struct protobuf_cursor *cursor, uint64_t *value)
{
    const char *start = cursor->rest.start;
    size_t limit = MIN(span_length(cursor->rest), MAX_VARINT_BYTES);
    uint64_t sum = 0;

    for (size_t i = 0; i < limit; i++) {
        sum |= (uint64_t)(start[i] & 0x7f) << 7 * i;
        if (!(start[i] & 0x80)) {
            cursor->rest.start += i + 1;
            *value = sum;
            return true;
        }
    }
    return protobuf_fault(cursor->source, start, "a number is cut short or too long");
}

static bool take_bytes(struct protobuf_cursor *cursor, struct protobuf_field *field, uint64_t size)
{
    if (size > span_length(cursor->rest))
        return protobuf_fault(cursor->source, field->at,
                              "a field is cut short: its length runs past the end");
    field->bytes = (struct span){cursor->rest.start, cursor->rest.start + size};
    cursor->rest.start += size;
    return true;
}

/* Inlined in the loops below, where most of a pprof file's time goes. */
G_ALWAYS_INLINE static inline bool next_field(struct protobuf_cursor *cursor,
                                              struct protobuf_field *field)
{
    uint64_t tag = 0;

    *field = (struct protobuf_field){.at = cursor->rest.start};
    if (cursor->source->fault || !protobuf_next_varint(cursor, &tag))
        return false;
    if (tag >> TYPE_BITS == 0 || tag >> TYPE_BITS > MAX_FIELD_NUMBER)
        return protobuf_fault(cursor->source, field->at, "a field has an impossible number");
    field->number = tag >> TYPE_BITS;
    field->bytes.start = cursor->rest.start;

    enum wire_type type = tag % (1 << TYPE_BITS);
    uint64_t value = 0;

    if (type == TYPE_64_BITS || type == TYPE_32_BITS)
        return take_bytes(cursor, field,
                          type == TYPE_64_BITS ? sizeof(uint64_t) : sizeof(uint32_t));
    if (type != TYPE_VARINT && type != TYPE_DELIMITED)
        return protobuf_fault(cursor->source, field->at, "a field has an unknown wire type");
    if (!protobuf_next_varint(cursor, &value))
        return protobuf_fault(cursor->source, field->at, "a field is cut short");
    field->delimited = type == TYPE_DELIMITED;
    if (field->delimited)
        return take_bytes(cursor, field, value);
    field->value = value;
    field->bytes.end = cursor->rest.start;
    return true;
}

bool protobuf_next(struct protobuf_cursor *cursor, struct protobuf_field *field)
{
    return next_field(cursor, field);
}

bool protobuf_next_of(struct protobuf_cursor *cursor, uint32_t number, struct protobuf_field *field)
{
    while (next_field(cursor, field))
        if (field->number == number)
            return true;
    return false;
}

struct protobuf_cursor protobuf_enter(struct protobuf_source *source,
                                      const struct protobuf_field *field)
{
    if (!field->delimited)
        protobuf_fault(source, field->at, "a number stands where a message or text belongs");
    return (struct protobuf_cursor){field->bytes, source};
}

void protobuf_integers(struct protobuf_source *source, const struct protobuf_field *message,
                       uint64_t *values, size_t count)
{
    struct protobuf_cursor cursor = protobuf_enter(source, message);
    struct protobuf_field field;

    memset(values, 0, count * sizeof *values);
    while (next_field(&cursor, &field))
        if (field.number < count)
            values[field.number] = field.value;
}

static size_t encode_varint(uint64_t value, char bytes[static MAX_VARINT_BYTES])
{
    size_t length = 0;

    for (; value >= 0x80; value >>= 7)
        bytes[length++] = (char)(value | 0x80);
    bytes[length++] = (char)value;
    return length;
}

void protobuf_put_varint(GString *out, uint64_t value)
{
    char bytes[MAX_VARINT_BYTES];
    size_t length = encode_varint(value, bytes);

    for (size_t i = 0; i < length; i++)
        g_string_append_c(out, bytes[i]);
}

void protobuf_put_integer(GString *out, uint32_t number, uint64_t value)
{
    if (value) {
        protobuf_put_varint(out, number << TYPE_BITS | TYPE_VARINT);
        protobuf_put_varint(out, value);
    }
}

void protobuf_put_bytes(GString *out, uint32_t number, const char *data, size_t size)
{
    protobuf_put_varint(out, number << TYPE_BITS | TYPE_DELIMITED);
    protobuf_put_varint(out, size);
    g_string_append_len(out, data, (gssize)size);
}

size_t protobuf_begin(GString *out, uint32_t number)
{
    protobuf_put_bytes(out, number, "", 0);
    return out->len;
}

/* One byte was left for the length, which is mostly enough. */
void protobuf_end(GString *out, size_t begun)
{
    char bytes[MAX_VARINT_BYTES];
    size_t length = encode_varint(out->len - begun, bytes);

    out->str[begun - 1] = bytes[0];
    if (length > 1)
        g_string_insert_len(out, (gssize)begun, bytes + 1, (gssize)length - 1);
}
