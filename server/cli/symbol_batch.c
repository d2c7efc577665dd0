#include "server/cli/symbol_batch.h"

#include "server/cli/output.h"
#include "server/formats/compression.h"
#include "server/symbols/isolate.h"
#include "server/symbols/workers.h"

#define IDS_PER_REQUEST 2000
#define MAX_PARALLEL_BUILDS 4

struct sending {
    struct symbol_batch *batch;
    struct client *client;
    struct symbol_places places;
    struct progress *progress;
    atomic_size_t next;
};

static void build_free(void *data)
{
    struct batch_build *build = data;

    g_clear_error(&build->error);
    g_free(build->path);
    g_free(build);
}

struct symbol_batch *batch_new(void)
{
    struct symbol_batch *batch = g_new(struct symbol_batch, 1);

    batch->builds = g_ptr_array_new_with_free_func(build_free);
    batch->paths =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    batch->build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return batch;
}

void batch_free(struct symbol_batch *batch)
{
    if (!batch)
        return;
    g_ptr_array_unref(batch->builds);
    g_hash_table_unref(batch->paths);
    g_hash_table_unref(batch->build_ids);
    g_free(batch);
}

void batch_note_path(struct symbol_batch *batch, const char *key, const char *path)
{
    if (!g_hash_table_contains(batch->paths, key))
        g_hash_table_insert(batch->paths, g_strdup(key), g_ptr_array_new_with_free_func(g_free));
    g_ptr_array_add(g_hash_table_lookup(batch->paths, key), g_strdup(path));
}

void batch_add_build(struct symbol_batch *batch, const char *build_id, const char *path)
{
    batch_note_path(batch, build_id, path);
    if (g_hash_table_contains(batch->build_ids, build_id))
        return;

    struct batch_build *build = g_new(struct batch_build, 1);
    char *id = g_strdup(build_id);

    *build = (struct batch_build){.build_id = id, .path = g_strdup(path)};
    g_hash_table_add(batch->build_ids, id);
    g_ptr_array_add(batch->builds, build);
}

static json_t *post(struct client *client, const char *path, GBytes *body, GError **error)
{
    return client_json(client, &(struct call){.method = "POST", .path = path, .body = body}, error);
}

static bool ask_ranks(struct client *client, struct batch_build **builds, size_t count,
                      GError **error)
{
    GString *ids = g_string_new(NULL);

    for (size_t i = 0; i < count; i++)
        g_string_append_printf(ids, "%s\n", builds[i]->build_id);

    g_autoptr(GBytes) body = g_string_free_to_bytes(ids);
    json_auto_t *reply = post(client, "symbols/known", body, error);
    const json_t *known = json_object_get(reply, "build_ids");

    for (size_t i = 0; i < count; i++)
        builds[i]->rank = member_integer(json_object_get(known, builds[i]->build_id), "rank");
    return reply;
}

static void redraw(void *progress)
{
    progress_add(progress, 0);
}

/* NULL, with the outcome set, if there is nothing to send. */
static GBytes *make_table(const struct sending *sending, struct batch_build *build)
{
    g_auto(SymbolSources) sources = {0};

    build->outcome = build->rank ? BUILD_KNOWN : BUILD_NAMELESS;
    sources_search(&sources, build->build_id, &sending->places);
    if (sources_rank(&sources) <= build->rank)
        return NULL;

    struct conversion conversion = conversion_of(&sources);

    conversion.on_wait = sending->progress ? redraw : NULL;
    conversion.context = sending->progress;

    GBytes *table = convert_isolated(&conversion, &build->error);

    if (g_error_matches(build->error, FIELDPROF_ERROR, ERROR_UNPROCESSABLE))
        g_clear_error(&build->error);
    if (build->error) {
        const struct elf_file *dwarf = sources_dwarf_file(&sources);

        build->outcome = BUILD_FAILED;
        if (dwarf && strcmp(dwarf->path, build->path) != 0)
            g_prefix_error(&build->error, "%s: ", dwarf->path);
    }
    return table;
}

static bool send_build(const struct sending *sending, struct batch_build *build, GError **error)
{
    g_autoptr(GBytes) bytes = make_table(sending, build);
    g_autoptr(SymbolTable) table = bytes ? symbol_table_open(bytes, NULL) : NULL;

    if (!table || symbol_table_rank(table) <= build->rank)
        return true;

    g_autoptr(GBytes) body =
        client_store(sending->client)
            ? g_bytes_ref(bytes)
            : pack_zstd(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    json_auto_t *reply = post(sending->client, "symbols", body, &build->error);

    if (reply) {
        build->outcome = member_is_true(reply, "stored") ? BUILD_ADDED : BUILD_KNOWN;
        build->rank = symbol_table_rank(table);
    } else if (build->error->code == ERROR_TOO_LARGE) {
        build->outcome = BUILD_FAILED;
    } else {
        build->outcome = BUILD_UNTRIED;
        g_propagate_error(error, g_steal_pointer(&build->error));
    }
    return build->outcome != BUILD_UNTRIED;
}

static bool send_builds(void *context, GError **error)
{
    struct sending *sending = context;
    const GPtrArray *builds = sending->batch->builds;

    for (size_t i = 0; (i = atomic_fetch_add(&sending->next, 1)) < builds->len;) {
        if (!send_build(sending, builds->pdata[i], error)) {
            atomic_store(&sending->next, builds->len);
            return false;
        }
        if (sending->progress)
            progress_add(sending->progress, 1);
    }
    return true;
}

bool batch_send(struct symbol_batch *batch, struct client *client, const char *const *folders,
                bool show_progress, GError **error)
{
    size_t count = batch->builds->len;

    for (size_t i = 0; i < count; i += IDS_PER_REQUEST)
        if (!ask_ranks(client, (struct batch_build **)batch->builds->pdata + i,
                       MIN(count - i, IDS_PER_REQUEST), error))
            return false;

    g_autoptr(Progress) progress = show_progress ? progress_new("Adding symbols", count) : NULL;
    struct sending sending = {batch, client, {folders, batch->paths}, progress, 0};

    return run_workers(MIN(count, MAX_PARALLEL_BUILDS), send_builds, &sending, error);
}
