#include "server/api/sampling.h"

#include "server/api/request.h"

#include <pthread.h>
#include <string.h>

#define SAMPLING_RECORDS "sampling"
/* Reading the records took as long as the rest of an upload. Another collector may change them. */
#define REMEMBERED_US G_TIME_SPAN_SECOND

static struct {
    pthread_mutex_t lock;
    const struct store *store;
    GHashTable *records;
    int64_t until_us;
} remembered = {.lock = PTHREAD_MUTEX_INITIALIZER};

static GHashTable *read_records(struct store *store, GError **error)
{
    g_autoptr(Snapshot) snapshot = store_snapshot(store, error);

    return snapshot ? snapshot_records(snapshot, SAMPLING_RECORDS, error) : NULL;
}

json_t *sampling_limits(struct store *store, const char *product)
{
    pthread_mutex_lock(&remembered.lock);
    if (remembered.store != store || g_get_monotonic_time() >= remembered.until_us) {
        g_clear_pointer(&remembered.records, g_hash_table_unref);
        remembered.store = store;
        remembered.records = read_records(store, NULL);
        remembered.until_us = g_get_monotonic_time() + REMEMBERED_US;
    }

    const char *record =
        remembered.records ? g_hash_table_lookup(remembered.records, product) : NULL;
    json_t *limits = record ? json_loads(record, 0, NULL) : NULL;

    pthread_mutex_unlock(&remembered.lock);
    return limits;
}

static void forget_limits(void)
{
    pthread_mutex_lock(&remembered.lock);
    remembered.store = NULL;
    pthread_mutex_unlock(&remembered.lock);
}

static bool run_list_sampling(struct store *store, const struct api_request *request,
                              struct api_reply *reply, GError **error)
{
    g_autoptr(GHashTable) records = read_records(store, error);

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

    if (!store_put_record(store, SAMPLING_RECORDS, product, record, error))
        return false;
    forget_limits();
    return run_list_sampling(store, request, reply, error);
}

static const struct parameter sampling_parameters[] = {
    {"product", "PRODUCT", "The product to limit"},
    {"hz", "N", "At most this many samples a second"},
    {"duty", "SHARE", "Sample at most this share of the time after startup"},
    {"fraction", "SHARE", "At most this share of processes takes part"},
    {"paused", NULL, "Sample nothing"},
    {0},
};

const struct operation sampling_operations[] = {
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
