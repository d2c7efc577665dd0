/* Symbols name every product's frames, and upload keys are public: only admins may add them. */
#include "server/api/reply.h"
#include "server/api/request.h"
#include "server/formats/compression.h"
#include "server/profile/scratch_file.h"
#include "server/query/missing.h"
#include "server/symbols/isolate.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#define MAX_CONVERSIONS 2
#define CONVERSION_WAIT_SECONDS 10
#define MAX_UNPACKED_BYTES ((size_t)2 << 30)
#define MAX_IDS_PER_REQUEST 10000
#define DEFAULT_MISSING_LIMIT 100

static sem_t conversion_slots;

static void make_slots(void)
{
    sem_init(&conversion_slots, 0, MAX_CONVERSIONS);
}

static bool take_slot(GError **error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct timespec deadline;

    pthread_once(&once, make_slots);
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += CONVERSION_WAIT_SECONDS;
    return TEMP_FAILURE_RETRY(sem_timedwait(&conversion_slots, &deadline)) == 0 ||
           refuse(error, ERROR_UNAVAILABLE, "other symbol files are being read; try again");
}

static GBytes *convert_body(struct store *store, GBytes *body, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(store_path(store));
    struct conversion conversion = conversion_of(&(struct symbol_sources){.foreign = true});
    GBytes *table = NULL;

    if (!take_slot(error))
        return NULL;

    int fd = scratch_file(folder, g_bytes_get_data(body, NULL), g_bytes_get_size(body), error);

    if (fd >= 0) {
        conversion.fds[SOURCE_CODE] = fd;
        table = convert_isolated(&conversion, error);
        close(fd);
    }
    sem_post(&conversion_slots);
    return table;
}

static GBytes *table_of_body(struct store *store, const struct api_request *request, GError **error)
{
    if (!request->body || !g_bytes_get_size(request->body)) {
        set_error(error, ERROR_BAD_INPUT, "the body is empty: send an ELF or debug file");
        return NULL;
    }

    /* A plain body may be larger, since it lies on disk. */
    g_autoptr(GBytes) body =
        unpack(request->body, MAX(g_bytes_get_size(request->body), MAX_UNPACKED_BYTES), error);

    if (!body)
        return NULL;
    return is_symbol_table(body) ? g_steal_pointer(&body) : convert_body(store, body, error);
}

static bool add_symbols(struct store *store, const struct api_request *request,
                        struct api_reply *reply, GError **error)
{
    g_autoptr(GBytes) bytes = table_of_body(store, request, error);
    g_autoptr(SymbolTable) table = bytes ? symbol_table_open(bytes, error) : NULL;
    bool stored = false;

    if (!table || !symbol_table_check(table, error) ||
        !store_add_symbols(store, symbol_table_build_id(table), symbol_table_rank(table), bytes,
                           &stored, error))
        return false;
    reply->json = json_pack("{ss ss sb}", "build_id", symbol_table_build_id(table), "symbols",
                            rank_name(symbol_table_rank(table)), "stored", stored);
    return true;
}

static bool add_rank(struct snapshot *snapshot, const char *word, json_t *ranks, GError **error)
{
    g_autofree char *build_id = g_ascii_strdown(word, -1);
    uint32_t rank = 0;

    if (!is_build_id(build_id))
        return refuse(error, ERROR_BAD_INPUT, "\"%.140s\" is not a build id in hexadecimal", word);
    if (!snapshot_symbols_rank(snapshot, build_id, &rank, error))
        return false;
    json_object_set_new(ranks, build_id,
                        json_pack("{ss sI}", "symbols", rank_name(rank), "rank", (json_int_t)rank));
    return true;
}

static bool known_symbols(struct store *store, const struct api_request *request,
                          struct api_reply *reply, GError **error)
{
    size_t size = 0;
    const char *body = request->body ? g_bytes_get_data(request->body, &size) : NULL;

    if (size > MAX_IDS_PER_REQUEST * (2 * MAX_BUILD_ID_BYTES + 2))
        return refuse(error, ERROR_TOO_LARGE, "ask about at most %d build ids at a time",
                      MAX_IDS_PER_REQUEST);

    g_autofree char *text = g_strndup(size ? body : "", size);
    g_auto(GStrv) words = g_strsplit_set(text, " \t\r\n,", -1);
    g_autoptr(Snapshot) snapshot = store_snapshot(store, error);
    json_auto_t *ranks = json_object();

    for (char **word = words; snapshot && *word; word++)
        if (**word && !add_rank(snapshot, *word, ranks, error))
            return false;
    if (snapshot)
        reply->json = json_pack("{sO}", "build_ids", ranks);
    return snapshot;
}

static bool missing_symbols(struct store *store, const struct api_request *request,
                            struct api_reply *reply, GError **error)
{
    const struct reshaping with_modules = {.frames_by = FRAMES_BY_FUNCTION};
    size_t limit = DEFAULT_MISSING_LIMIT;
    g_autoptr(Question) question =
        request_limit(request, &limit, error) ? question_new(store, request, error) : NULL;
    g_autoptr(Sum) sum =
        question ? query_sum(question->snapshot, &question->selection, &with_modules, error) : NULL;

    if (!sum)
        return false;

    g_autoptr(GArray) builds = query_missing(sum);
    json_auto_t *rows = json_array();

    for (size_t i = 0; i < MIN(builds->len, limit); i++) {
        const struct missing_build *build = &g_array_index(builds, struct missing_build, i);
        uint32_t rank = 0;

        if (!snapshot_symbols_rank(question->snapshot, build->module->build_id, &rank, error))
            return false;
        json_array_append_new(rows,
                              json_pack("{ss ss ss sI sI}", "build_id", build->module->build_id,
                                        "module", build->module->name, "symbols", rank_name(rank),
                                        "self", (json_int_t)build->value.self, "total",
                                        (json_int_t)build->value.total));
    }
    reply->json = reply_sum_head(sum);
    json_object_set_new(reply->json, "count", json_integer(builds->len));
    json_object_set(reply->json, "missing", rows);
    return true;
}

const struct operation symbol_operations[] = {
    {
        .method = "POST",
        .path = "symbols",
        .role = ROLE_ADMIN,
        .summary = "Add a build's symbols, unless as good ones are there",
        .body = "An ELF file or a separate debug file, plain or compressed",
        .run = add_symbols,
    },
    {
        .method = "POST",
        .path = "symbols/known",
        .role = ROLE_ADMIN,
        .summary = "Tell which symbols are there for some builds",
        .body = "Build ids in hexadecimal, one a line",
        .run = known_symbols,
    },
    {
        .method = "GET",
        .path = "symbols/missing",
        .role = ROLE_READ,
        .summary = "List the builds with unnamed addresses, by how much those hide",
        .parameters = {selection_parameters, limit_parameters},
        .run = missing_symbols,
    },
    {0},
};
