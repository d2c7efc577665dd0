/* Pyroscope's Push: series of labels, each with pprof files, as bare protobuf or as JSON. */
#include "server/api/pyroscope.h"
#include "server/api/upload.h"
#include "server/formats/compression.h"
#include "server/formats/input.h"
#include "server/formats/protobuf.h"
#include "server/profile/validate.h"

enum {
    REQUEST_SERIES = 1
};
enum {
    SERIES_LABEL = 1,
    SERIES_SAMPLE
};
/* A label is a name and a value, and a sample is a profile and an id. */
enum {
    PAIR_FIRST = 1,
    PAIR_SECOND
};

/* Jansson takes up to this for each object, array and value, however short its text. */
#define JSON_VALUE_BYTES 256

struct push {
    const struct caller *caller;
    struct import *import;
    size_t limit; /* for what is left to unpack and hold, of all the profiles together */
};

static bool add_tag(struct labels *labels, const char *name, const char *value, GError **error)
{
    if (strlen(name) > MAX_LABEL_NAME_BYTES || strlen(value) > MAX_LABEL_VALUE_BYTES ||
        labels->count >= MAX_LABELS)
        return refuse(error, ERROR_UNPROCESSABLE, "label %.100s is too long, or one too many",
                      name);
    pyroscope_set_tag(labels, name, value);
    return true;
}

static bool add_profile(struct push *push, const struct labels *labels, GBytes *packed,
                        const char *id, GError **error)
{
    /* Each profile gets its own copy of the labels. */
    g_autoptr(GString) packed_labels = g_string_new(NULL);
    g_autoptr(GBytes) bytes = unpack(packed, push->limit, error);

    if (!bytes || g_bytes_get_size(bytes) == 0)
        return bytes;
    if (push->import->profiles->len >= MAX_PROFILES_PER_INPUT)
        return refuse(error, ERROR_TOO_LARGE, "more than %d profiles at once",
                      MAX_PROFILES_PER_INPUT);

    g_autoptr(Import) one = import_read(bytes, "pprof", push->limit, error);
    struct upload_details details = {.id = id && *id ? id : NULL, .labels = labels};

    if (!one || !upload_prepare(one, &details, push->caller, error)) {
        g_prefix_error(error, "profile %u: ", push->import->profiles->len + 1);
        return false;
    }
    labels_pack(labels, packed_labels);
    push->limit -= MIN(push->limit, one->cost + packed_labels->len + labels->count * LABEL_BYTES);
    g_ptr_array_add(push->import->profiles, g_ptr_array_steal_index(one->profiles, 0));
    return true;
}

static void read_pair(struct protobuf_source *source, const struct protobuf_field *message,
                      struct span *first, struct span *second)
{
    struct protobuf_cursor cursor = protobuf_enter(source, message);
    struct protobuf_field field;

    *first = *second = (struct span){message->at, message->at};
    while (protobuf_next(&cursor, &field))
        if (field.number <= PAIR_SECOND)
            *(field.number == PAIR_FIRST ? first : second) = protobuf_enter(source, &field).rest;
}

/* Enough of the text to show that it is too long for a label. */
static char *copy_short(struct span text)
{
    return g_strndup(text.start, MIN(span_length(text), MAX_LABEL_VALUE_BYTES + 1));
}

/* Reads either the labels or the samples, since the labels may come last. */
static bool read_series(struct push *push, struct protobuf_source *source,
                        const struct protobuf_field *series, uint32_t wanted, struct labels *labels,
                        GError **error)
{
    struct protobuf_cursor cursor = protobuf_enter(source, series);
    struct protobuf_field field;

    while (protobuf_next_of(&cursor, wanted, &field)) {
        struct span first;
        struct span second;

        read_pair(source, &field, &first, &second);

        bool is_label = wanted == SERIES_LABEL;
        g_autofree char *name = is_label ? copy_short(first) : NULL;
        g_autofree char *text = copy_short(second);
        g_autoptr(GBytes) profile = g_bytes_new_static(first.start, span_length(first));

        if (!protobuf_check(source, error) ||
            !(is_label ? add_tag(labels, name, text, error)
                       : add_profile(push, labels, profile, text, error)))
            return false;
    }
    return true;
}

static bool read_protobuf(struct push *push, const char *data, size_t size, GError **error)
{
    struct protobuf_source source = {.start = data};
    struct protobuf_cursor cursor = {{data, data + size}, &source};
    struct protobuf_field series;

    while (protobuf_next_of(&cursor, REQUEST_SERIES, &series)) {
        g_auto(Labels) labels = {0};

        if (!read_series(push, &source, &series, SERIES_LABEL, &labels, error) ||
            !read_series(push, &source, &series, SERIES_SAMPLE, &labels, error))
            return false;
    }
    return protobuf_check(&source, error);
}

static const char *member(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

static bool read_json_series(struct push *push, const json_t *series, GError **error)
{
    g_auto(Labels) labels = {0};
    const json_t *item = NULL;
    size_t i = 0;

    json_array_foreach (json_object_get(series, "labels"), i, item) {
        if (!add_tag(&labels, member(item, "name") ?: "", member(item, "value") ?: "", error))
            return false;
    }
    json_array_foreach (json_object_get(series, "samples"), i, item) {
        const char *text = member(item, "rawProfile") ?: member(item, "raw_profile");
        gsize size = 0;

        if (!text)
            return refuse(error, ERROR_BAD_INPUT, "a sample has no rawProfile");

        /* Protobuf's JSON allows either alphabet, with or without padding. */
        g_autofree char *padded = g_strconcat(text, &"==="[3 - (-strlen(text) % 4)], NULL);
        guchar *decoded =
            g_base64_decode(g_strdelimit(g_strdelimit(padded, "-", '+'), "_", '/'), &size);
        g_autoptr(GBytes) profile = g_bytes_new_take(decoded, size);

        if (!add_profile(push, &labels, profile, member(item, "ID"), error))
            return false;
    }
    return true;
}

static size_t json_memory(const char *data, size_t size)
{
    size_t values = 0;

    for (size_t i = 0; i < size; i++)
        values += data[i] == '{' || data[i] == '[' || data[i] == ',';
    /* A string is held three times while it is parsed, and again while it is decoded. */
    return values * JSON_VALUE_BYTES + 3 * size;
}

static bool read_json(struct push *push, const char *data, size_t size, GError **error)
{
    json_error_t fault;
    const json_t *series = NULL;
    size_t i = 0;

    if (json_memory(data, size) > push->limit)
        return refuse(error, ERROR_TOO_LARGE,
                      "as JSON it needs more memory than one upload may take; use protobuf");

    json_auto_t *request = json_loadb(data, size, 0, &fault);

    if (!request)
        return refuse(error, ERROR_BAD_INPUT, "line %d, offset %d: %s", fault.line, fault.position,
                      fault.text);
    if (!json_is_array(json_object_get(request, "series")))
        return refuse(error, ERROR_BAD_INPUT, "the push has no list of series");
    json_array_foreach (json_object_get(request, "series"), i, series) {
        if (!read_json_series(push, series, error))
            return false;
    }
    return true;
}

static bool is_json(const struct api_request *request)
{
    return request->content_type && g_str_has_prefix(request->content_type, "application/json");
}

struct import *push_read(const struct api_request *request, GError **error)
{
    g_autoptr(Import) import = import_new();
    struct push push = {&request->caller, import, import_limit(request->caller.max_unpacked_bytes)};
    g_autoptr(GBytes) body =
        request->body ? unpack(request->body, push.limit, error) : g_bytes_new(NULL, 0);
    gsize size = 0;

    if (!body)
        return NULL;

    const char *data = g_bytes_get_data(body, &size) ?: "";

    return (is_json(request) ? read_json : read_protobuf)(&push, data, size, error)
               ? g_steal_pointer(&import)
               : NULL;
}

/* The reply is an empty message. The counts stay beside it, for the front's own accounts. */
bool post_push(struct store *store, const struct api_request *request, struct api_reply *reply,
               GError **error)
{
    g_autoptr(Import) import = push_read(request, error);

    reply->json = import ? upload_store(store, import, &request->caller, error) : NULL;
    if (!reply->json)
        return false;
    reply->bytes = g_bytes_new_static("{}", is_json(request) ? strlen("{}") : 0);
    reply->content_type = is_json(request) ? "application/json" : "application/proto";
    return true;
}
