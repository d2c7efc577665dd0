/* Profiles in, and profiles out. */
#include "server/api/export.h"
#include "server/api/pyroscope.h"
#include "server/api/request.h"
#include "server/api/sampling.h"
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
static void add_sampling(struct store *store, const char *product, json_t *reply)
{
    json_t *limits = sampling_limits(store, product);

    if (limits)
        json_object_set_new(reply, "sampling", limits);
}

static bool post_profiles(struct store *store, const struct api_request *request,
                          struct api_reply *reply, GError **error)
{
    g_auto(Labels) labels = {0};
    struct upload_details details = {0};

    if (!request->body)
        return refuse(error, ERROR_BAD_INPUT, "the body is empty");
    if (!read_details(request, &details, &labels, error))
        return false;

    g_autoptr(Import) import = import_read(request->body, request_text(request, "format"),
                                           request->caller.max_unpacked_bytes, error);

    if (!import || !upload_prepare(import, &details, &request->caller, error))
        return false;
    reply->json = upload_store(store, import, &request->caller, error);
    if (!reply->json)
        return false;

    /* A paused reporter asks whether it still is by an upload with no profiles. */
    const struct profile *first = import->profiles->len ? import->profiles->pdata[0] : NULL;

    add_sampling(store,
                 request->caller.product ?: labels_get(first ? &first->labels : &labels, "product"),
                 reply->json);
    return true;
}

#define INGEST(its_path)                                                                           \
    {                                                                                              \
        .method = "POST", .path = (its_path), .role = ROLE_UPLOAD,                                 \
        .summary = "Stores a profile from one of Pyroscope's agents.",                             \
        .body = "pprof or folded stacks, alone or as the part `profile` of a form",                \
        .parameters = {ingest_parameters}, .other_parameters = true, .run = post_ingest,           \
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
    {
        .method = "GET",
        .path = "export",
        .role = ROLE_READ,
        .summary = "The selection, or one profile, as a file for another viewer.",
        .parameters = {export_parameters, selection_parameters, reshaping_parameters},
        .run = get_export,
    },
    INGEST("/ingest"),
    INGEST("/pyroscope/ingest"),
    {
        .method = "POST",
        .path = "/push.v1.PusherService/Push",
        .role = ROLE_UPLOAD,
        .summary = "Stores profiles from one of Pyroscope's newer agents, all or none.",
        .body = "A PushRequest, as protobuf or JSON",
        .other_parameters = true,
        .run = post_push,
    },
    {0},
};
