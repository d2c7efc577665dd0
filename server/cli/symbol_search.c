#include "server/cli/symbol_search.h"

#include "server/symbols/debuginfod.h"
#include "server/symbols/isolate.h"

#include <pthread.h>

#define SECOND G_TIME_SPAN_SECOND
#define POLL_INTERVAL (SECOND / 2)
/* Each place is tried again after twice the time. Folders cost little, servers are others'. */
#define FIRST_DELAY (5 * SECOND)
#define LONGEST_FOLDER_DELAY (300 * SECOND)
#define LONGEST_SERVER_DELAY (6 * G_TIME_SPAN_HOUR)
/* Anyone can upload build ids. Past this many, the oldest are no longer looked for. */
#define MAX_WANTED 50000

#define DEBUG_DIR_OPTION                                                                           \
    {                                                                                              \
        "debug_dir", "DIR",                                                                        \
            "Look for debug files under DIR/.build-id, as under " SYSTEM_DEBUG_FOLDER              \
            "; repeatable"                                                                         \
    }

const struct parameter debug_folder_options[] = {DEBUG_DIR_OPTION, {0}};

const struct parameter symbol_search_options[] = {
    DEBUG_DIR_OPTION,
    {"debuginfod", "URL", "Ask this debuginfod server for missing symbols; repeatable"},
    {0},
};

struct wanted {
    int64_t due;
    int64_t delay;
    uint32_t tried_rank; /* files that promise no more are not converted again */
    char build_id[2 * MAX_BUILD_ID_BYTES + 1];
};

/* Of folders or of servers. Each has its own thread, so that a slow server holds up no folder. */
struct search {
    struct store *store;
    GPtrArray *folders;
    struct debuginfod *servers;
    GQueue wanted; /* struct wanted, newest first */
    int64_t cursor;

    bool running;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    atomic_bool stopping;
};

struct searches {
    struct search local;
    struct search remote;
};

GPtrArray *debug_folders(const struct invocation *invocation, GError **error)
{
    g_autoptr(GPtrArray) folders = g_ptr_array_new_null_terminated(0, g_free, true);

    for (const char *const *path = invocation_values(invocation, "debug_dir"); *path; path++) {
        if (!g_file_test(*path, G_FILE_TEST_IS_DIR)) {
            set_error(error, ERROR_BAD_INPUT, "--debug-dir %s is not a folder", *path);
            return NULL;
        }
        g_ptr_array_add(folders, g_strdup(*path));
    }
    g_ptr_array_add(folders, g_strdup(SYSTEM_DEBUG_FOLDER));
    return g_steal_pointer(&folders);
}

static bool take_turn(struct wanted *wanted, int64_t longest_delay)
{
    int64_t now = g_get_monotonic_time();

    if (now < wanted->due)
        return false;
    wanted->delay = CLAMP(2 * wanted->delay, FIRST_DELAY, longest_delay);
    wanted->due = now + wanted->delay;
    return true;
}

/* Stores what the sources offer if it beats `*rank`, which it then raises. */
static bool improve(struct search *search, struct wanted *wanted,
                    const struct symbol_sources *sources, uint32_t *rank, GError **error)
{
    if (sources_rank(sources) <= MAX(*rank, wanted->tried_rank))
        return true;

    struct conversion conversion = conversion_of(sources);

    conversion.cancelled = &search->stopping;

    g_autoptr(GBytes) bytes = convert_isolated(&conversion, error);
    g_autoptr(SymbolTable) table = bytes ? symbol_table_open(bytes, error) : NULL;
    bool stored = false;
    bool done = table && store_add_symbols(search->store, wanted->build_id,
                                           symbol_table_rank(table), bytes, &stored, error);

    if (done || (*error)->code < ERROR_INTERNAL)
        wanted->tried_rank = sources_rank(sources);
    if (stored) {
        *rank = symbol_table_rank(table);
        g_message("found symbols (%s) for build %s", rank_name(*rank), wanted->build_id);
    }
    return done;
}

static bool stored_rank(struct store *store, const char *build_id, uint32_t *rank, GError **error)
{
    g_autoptr(Snapshot) snapshot = store_snapshot(store, error);

    return snapshot && snapshot_symbols_rank(snapshot, build_id, rank, error);
}

/* Returns whether the build has all that there can be. */
static bool look_for(struct search *search, struct wanted *wanted)
{
    g_auto(SymbolSources) sources = {0};
    g_autoptr(GError) error = NULL;
    uint32_t rank = 0;

    if (stored_rank(search->store, wanted->build_id, &rank, &error) &&
        rank_quality(rank) < QUALITY_DWARF) {
        if (search->servers)
            debuginfod_search(search->servers, &sources, wanted->build_id, rank, &error);
        else
            sources_search(
                &sources, wanted->build_id,
                &(struct symbol_places){.folders = (const char *const *)search->folders->pdata});
        if (!error)
            improve(search, wanted, &sources, &rank, &error);
    }
    if (error && !atomic_load(&search->stopping))
        g_warning("looking for the symbols of build %s: %s", wanted->build_id, error->message);
    return rank_quality(MAX(rank, wanted->tried_rank)) == QUALITY_DWARF;
}

static void note_new_builds(struct search *search)
{
    g_autoptr(Snapshot) snapshot = store_snapshot(search->store, NULL);
    g_autoptr(GPtrArray) ids =
        snapshot ? snapshot_new_build_ids(snapshot, &search->cursor, NULL) : NULL;

    for (size_t i = 0; ids && i < ids->len; i++) {
        if (!is_build_id(ids->pdata[i]))
            continue;

        struct wanted *wanted = g_new0(struct wanted, 1);

        g_strlcpy(wanted->build_id, ids->pdata[i], sizeof wanted->build_id);
        g_queue_push_head(&search->wanted, wanted);
        if (search->wanted.length > MAX_WANTED)
            g_free(g_queue_pop_tail(&search->wanted));
    }
}

/* Ends after a while, so that old builds don't hold up new builds. Returns
 * whether it got through them all. */
static bool look_for_all(struct search *search)
{
    int64_t deadline = g_get_monotonic_time() + POLL_INTERVAL;

    for (GList *link = search->wanted.head, *next = NULL; link; link = next) {
        struct wanted *wanted = link->data;

        next = link->next;
        if (!take_turn(wanted, search->servers ? LONGEST_SERVER_DELAY : LONGEST_FOLDER_DELAY))
            continue;
        if (look_for(search, wanted)) {
            g_queue_delete_link(&search->wanted, link);
            g_free(wanted);
        }
        if (atomic_load(&search->stopping) || g_get_monotonic_time() > deadline)
            return false;
    }
    return true;
}

static void rest(struct search *search)
{
    int64_t until = g_get_real_time() + POLL_INTERVAL;
    struct timespec deadline = {until / SECOND, until % SECOND * NS_PER_US};

    pthread_mutex_lock(&search->lock);
    if (!atomic_load(&search->stopping))
        pthread_cond_timedwait(&search->wake, &search->lock, &deadline);
    pthread_mutex_unlock(&search->lock);
}

static void *run_search(void *state)
{
    struct search *search = state;

    while (!atomic_load(&search->stopping)) {
        note_new_builds(search);
        if (look_for_all(search))
            rest(search);
    }
    return NULL;
}

static bool start_search(struct search *search, GError **error)
{
    search->running = pthread_create(&search->thread, NULL, run_search, search) == 0;
    return search->running || refuse(error, ERROR_INTERNAL, "can't start the search for symbols");
}

static void end_search(struct search *search)
{
    pthread_mutex_lock(&search->lock);
    atomic_store(&search->stopping, true);
    pthread_cond_signal(&search->wake);
    pthread_mutex_unlock(&search->lock);
    if (search->running)
        pthread_join(search->thread, NULL);
    g_queue_clear_full(&search->wanted, g_free);
    g_clear_pointer(&search->folders, g_ptr_array_unref);
    debuginfod_free(search->servers);
}

void searches_end(struct searches *searches)
{
    end_search(&searches->local);
    end_search(&searches->remote);
    g_free(searches);
}

static bool start_remote(struct search *search, const char *const *urls, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(store_path(search->store));

    search->servers = debuginfod_new(urls, folder, &search->stopping, error);
    return search->servers && start_search(search, error);
}

struct searches *searches_start(const struct invocation *invocation, struct store *store,
                                GError **error)
{
    const char *const *urls = invocation_values(invocation, "debuginfod");
    const struct search idle = {
        .store = store,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .wake = PTHREAD_COND_INITIALIZER,
    };
    struct searches *searches = g_new(struct searches, 1);

    *searches = (struct searches){idle, idle};
    searches->local.folders = debug_folders(invocation, error);
    if (searches->local.folders && start_search(&searches->local, error) &&
        (!*urls || start_remote(&searches->remote, urls, error)))
        return searches;
    searches_end(searches);
    return NULL;
}
