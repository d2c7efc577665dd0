/* Profiles in, and profiles out. */
#include "server/api/request.h"
#include "server/api/upload.h"

#include <string.h>

static const struct parameter upload_parameters[] = {
    {"id", "TEXT", "An id for a file that has none: a product's id is stored only once"},
    {"time", "TIME", "When the profile started, whatever it says itself"},
    {"format", "FORMAT", "The format, where the content should not decide"},
    {0},
};

static bool is_label(const char *name)
{
    for (const struct parameter *parameter = upload_parameters; parameter->name; parameter++)
        if (strcmp(parameter->name, name) == 0)
            return false;
    return true;
}

static bool read_details(const struct api_request *request, struct upload_details *details,
                         struct labels *labels, GError **error)
{
    GHashTableIter parameters;
    void *name = NULL;
    void *value = NULL;

    g_hash_table_iter_init(&parameters, request->parameters);
    while (g_hash_table_iter_next(&parameters, &name, &value))
        if (is_label(name))
            labels_set(labels, name, value);
    details->labels = labels;
    details->id = request_text(request, "id");
    if (!request_time(request, "time", &details->time_ns, error))
        return false;
    /* The first nanosecond of 1970, since 0 would mean no time. */
    if (request_text(request, "time") && details->time_ns == 0)
        details->time_ns = 1;
    return true;
}

/* The profiles are durable by now, so nothing that goes wrong here may fail the upload. */
static void add_sampling(struct store *store, const struct profile *profile, json_t *reply)
{
    g_autoptr(Snapshot) snapshot = store_snapshot(store, NULL);
    g_autoptr(GHashTable) records = snapshot ? snapshot_records(snapshot, "sampling", NULL) : NULL;
    const char *document =
        records ? g_hash_table_lookup(records, labels_get(&profile->labels, "product")) : NULL;

    if (document)
        json_object_set_new(reply, "sampling", json_loads(document, 0, NULL));
}

static json_t *describe_upload(const struct import *import, const struct add_counts *counts)
{
    json_t *reply = json_pack("{sIsI}", "stored", (json_int_t)counts->stored, "duplicates",
                              (json_int_t)counts->duplicates);
    json_t *notes = import->notes->len ? json_array() : NULL;

    for (guint i = 0; i < import->notes->len; i++)
        json_array_append_new(notes, json_string(import->notes->pdata[i]));
    if (notes)
        json_object_set_new(reply, "notes", notes);
    return reply;
}

static bool post_profiles(struct store *store, const struct api_request *request,
                          struct api_reply *reply, GError **error)
{
    g_auto(Labels) labels = {0};
    struct upload_details details = {0};
    struct add_counts counts = {0};

    if (!request->body)
        return refuse(error, ERROR_BAD_INPUT, "the body is empty");
    if (!read_details(request, &details, &labels, error))
        return false;

    g_autoptr(Import) import = import_read(request->body, request_text(request, "format"),
                                           request->caller.max_unpacked_bytes, error);

    if (!import || !upload_prepare(import, &details, &request->caller, error) ||
        !store_add(store, (struct profile *const *)import->profiles->pdata, import->profiles->len,
                   request->caller.series_quota, &counts, error))
        return false;
    reply->json = describe_upload(import, &counts);
    if (import->profiles->len > 0)
        add_sampling(store, import->profiles->pdata[0], reply->json);
    return true;
}

const struct operation format_operations[] = {
    {
        .method = "POST",
        .path = "profiles",
        .role = ROLE_UPLOAD,
        .summary = "Stores profiles, all or none. Every other parameter is a label.",
        .body = "A reporter's upload or any importable file, plain or compressed",
        .parameters = {upload_parameters},
        .other_parameters = true,
        .run = post_profiles,
    },
    {0},
};
