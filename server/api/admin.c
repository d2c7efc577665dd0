/* An operator's operations: deleting, checking, and limiting what reporters sample. */
#include "server/api/request.h"
#include "server/api/upload.h"

#include <string.h>

static bool run_delete(struct store *store, const struct api_request *request,
                       struct api_reply *reply, GError **error)
{
    g_autoptr(Question) question = question_new(store, request, error);
    bool all = false;
    bool dry_run = false;
    size_t count = 0;

    if (!question || !request_switch(request, "all", &all, error) ||
        !request_switch(request, "dry_run", &dry_run, error))
        return false;

    const struct selection *selection = &question->selection;

    if (!all && !dry_run && !selection->selector->count && !selection->from_ns &&
        !selection->until_ns && !selection->profile)
        return refuse(error, ERROR_BAD_INPUT,
                      "that selects every profile; give a selector or a time, or say `all`");
    if (dry_run && !query_count(question->snapshot, selection, &count, error))
        return false;
    /* An open snapshot would keep the deleted rows in the write-ahead log. */
    g_clear_pointer(&question->snapshot, snapshot_free);
    if (!dry_run && !store_delete(store, selection, &count, error))
        return false;
    reply->json = json_pack("{sI sI}", "selected", (json_int_t)count, "deleted",
                            (json_int_t)(dry_run ? 0 : count));
    return true;
}

static bool run_check(struct store *store, const struct api_request *request,
                      struct api_reply *reply, GError **error)
{
    g_autoptr(Snapshot) snapshot = store_snapshot(store, error);
    size_t profiles = 0;

    (void)request;
    if (!snapshot)
        return false;

    g_autoptr(GPtrArray) problems = snapshot_check(snapshot, &profiles);
    json_t *list = json_array();

    for (guint i = 0; i < problems->len; i++)
        json_array_append_new(list, json_string(problems->pdata[i]) ?: json_string("damaged text"));
    reply->json = json_pack("{sI so}", "profiles", (json_int_t)profiles, "problems", list);
    return true;
}

static bool run_rebuild(struct store *store, const struct api_request *request,
                        struct api_reply *reply, GError **error)
{
    (void)request;
    reply->json = store_rebuild(store, error) ? json_object() : NULL;
    return reply->json;
}

static bool run_list_sampling(struct store *store, const struct api_request *request,
                              struct api_reply *reply, GError **error)
{
    g_autoptr(Snapshot) snapshot = store_snapshot(store, error);
    g_autoptr(GHashTable) records =
        snapshot ? snapshot_records(snapshot, SAMPLING_RECORDS, error) : NULL;

    (void)request;
    if (!records)
        return false;

    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(records), (GCompareFunc)strcmp);
    json_t *products = json_object();

    for (const GList *name = names; name; name = name->next)
        json_object_set_new(products, name->data,
                            json_loads(g_hash_table_lookup(records, name->data), 0, NULL));
    reply->json = json_pack("{so}", "products", products);
    return true;
}

static bool read_share(const struct api_request *request, const char *name, json_t *limits,
                       GError **error)
{
    double share = 0;

    if (!request_number(request, name, &share, error))
        return false;
    if (share < 0 || share > 1)
        return refuse(error, ERROR_BAD_INPUT, "%s is a share, from 0 to 1", name);
    if (request_text(request, name))
        json_object_set_new(limits, name, json_real(share));
    return true;
}

static bool run_set_sampling(struct store *store, const struct api_request *request,
                             struct api_reply *reply, GError **error)
{
    const char *product = request_text(request, "product");
    json_auto_t *limits = json_object();
    size_t hz = 0;
    bool paused = false;

    if (!product || !g_utf8_validate(product, -1, NULL))
        return refuse(error, ERROR_BAD_INPUT, "name the product whose sampling to limit");
    if (!request_count(request, "hz", &hz, error) ||
        !request_switch(request, "paused", &paused, error) ||
        !read_share(request, "duty", limits, error) ||
        !read_share(request, "fraction", limits, error))
        return false;
    if (request_text(request, "hz") && hz == 0)
        return refuse(error, ERROR_BAD_INPUT, "hz is at least 1; `paused` stops sampling");
    if (hz)
        json_object_set_new(limits, "hz", json_integer(hz));
    if (paused)
        json_object_set_new(limits, "paused", json_true());

    g_autofree char *record = json_object_size(limits) ? json_dumps(limits, JSON_COMPACT) : NULL;

    return store_put_record(store, SAMPLING_RECORDS, product, record, error) &&
           run_list_sampling(store, request, reply, error);
}

static const struct parameter delete_parameters[] = {
    {"q", "SELECTOR", "Label matchers, such as install=ID or upload_key=ID"},
    {"from", "TIME", "Profiles that start at this time or later"},
    {"until", "TIME", "Profiles that start before this time"},
    {"profile", "ID", "Only this profile"},
    {"all", NULL, "Allow a selection of every profile"},
    {"dry_run", NULL, "Only count the profiles"},
    {0},
};

static const struct parameter sampling_parameters[] = {
    {"product", "PRODUCT", "The product to limit"},
    {"hz", "N", "At most this many samples a second"},
    {"duty", "SHARE", "Sample at most this share of the time after startup"},
    {"fraction", "SHARE", "At most this share of processes takes part"},
    {"paused", NULL, "Sample nothing"},
    {0},
};

const struct operation admin_operations[] = {
    {
        .method = "DELETE",
        .path = "profiles",
        .role = ROLE_ADMIN,
        .summary = "Delete the selected profiles whole, with all that only they used",
        .parameters = {delete_parameters},
        .run = run_delete,
    },
    {
        .method = "GET",
        .path = "check",
        .role = ROLE_ADMIN,
        .summary = "Read the whole database, and list what is wrong with it",
        .run = run_check,
    },
    {
        .method = "POST",
        .path = "rebuild",
        .role = ROLE_ADMIN,
        .summary = "Make the rollups anew from the profiles",
        .run = run_rebuild,
    },
    {
        .method = "GET",
        .path = "sampling",
        .role = ROLE_READ,
        .summary = "The limits that reporters are told, by product",
        .run = run_list_sampling,
    },
    {
        .method = "POST",
        .path = "sampling",
        .role = ROLE_ADMIN,
        .summary = "Replace a product's limits; giving none lifts them",
        .parameters = {sampling_parameters},
        .run = run_set_sampling,
    },
    {0},
};
