/* An upload's whole way: the validator, the store, and then every answer that is made from it. */
#include "server/api/api.h"
#include "tests/formats/fuzz.h"
#include "tests/support/fuzz_store.h"

static struct store *store;

static struct api_reply call(const char *method, const char *path, const char *query, GBytes *body,
                             GError **error)
{
    g_autoptr(GHashTable) parameters = g_uri_parse_params(query, -1, "&", 0, NULL);
    struct api_request request = {
        {.roles = ROLE_ALL, .max_unpacked_bytes = FUZZ_LIMIT_BYTES}, parameters, body};
    struct api_reply reply = {0};

    if (!api_run(api_find(method, path, parameters, NULL), store, &request, &reply, error) &&
        (*error)->code >= ERROR_INTERNAL)
        g_error("%s?%s: %s", path, query, (*error)->message);
    return reply;
}

/* The caller owns the result, which is NULL for a refusal. */
static json_t *ask(const char *method, const char *path, const char *query, GBytes *body)
{
    g_autoptr(GError) error = NULL;
    g_auto(ApiReply) reply = call(method, path, query, body, &error);

    g_assert(error || reply.json || reply.bytes);
    return json_incref(reply.json);
}

static void export_all(void)
{
    static const char *const readable[] = {"folded", "pprof", "cpuprofile", "speedscope"};
    static const char *const others[] = {"firefox", "svg", "html", "fieldprof"};

    for (size_t i = 0; i < G_N_ELEMENTS(readable); i++) {
        g_autofree char *query = g_strconcat("format=", readable[i], NULL);
        g_autoptr(GError) error = NULL;
        g_auto(ApiReply) reply = call("GET", "export", query, NULL, &error);

        if (reply.bytes && g_bytes_get_size(reply.bytes))
            fuzz_read_back(strcmp(readable[i], "folded") == 0 ? "folded" : NULL,
                           g_bytes_ref(reply.bytes));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        g_autofree char *query = g_strconcat("format=", others[i], NULL);

        json_decref(ask("GET", "export", query, NULL));
    }
}

static void ask_everything(void)
{
    static const char *const paths[] = {"summary", "functions", "callstacks", "flamegraph",
                                        "labels",  "markers",   "landmarks",  "timeseries"};
    json_auto_t *list = ask("GET", "profiles", "limit=1", NULL);
    const char *id = NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        json_decref(ask("GET", paths[i], "", NULL));
    if (json_unpack(list, "{s[{ss}]}", "profiles", "id", &id) == 0) {
        g_autofree char *path = g_strconcat("profiles/", id, NULL);

        json_decref(ask("GET", path, "", NULL));
    }
    export_all();
}

static void check_and_empty(int64_t stored)
{
    g_autoptr(GError) error = NULL;
    struct snapshot *snapshot = store_snapshot(store, NULL);
    size_t count = 0;
    g_autoptr(GPtrArray) faults = snapshot_check(snapshot, &count);

    snapshot_free(snapshot);
    if (faults->len)
        g_error("the check found: %s", (char *)faults->pdata[0]);
    g_assert((int64_t)count == stored);
    if (!store_delete(store, &(struct selection){0}, &count, &error))
        g_error("deleting: %s", error->message);
    g_assert((int64_t)count == stored);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) body = g_bytes_new_static(data, size);

    store = store ?: fuzz_store_open();

    json_auto_t *counts = ask("POST", "profiles", "", body);
    int64_t stored = json_integer_value(json_object_get(counts, "stored"));

    if (stored) {
        ask_everything();
        check_and_empty(stored);
    }
    return 0;
}
