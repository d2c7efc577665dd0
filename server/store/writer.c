#include "server/store/writer.h"

#include "server/store/symbol_cache.h"
#include "server/store/waiting.h"

#include <pthread.h>
#include <semaphore.h>

/* In pages of 4 KB. A longer log lets more rewrites of one page cost the file one write. */
#define CHECKPOINT_PAGES 8192
/* Overlapping readers can keep the log from ever restarting. At this length we wait for them. */
#define FORCED_CHECKPOINT_PAGES 49152
#define READER_PATIENCE_MS 1500

struct request {
    write_job *job; /* NULL asks for a checkpoint */
    void *context;
    GError *error;
    sem_t done;
};

struct writer {
    struct transaction transaction;
    pthread_t thread;
    int log_pages;
    int forced_checkpoint_pages;

    struct waiting waiting; /* its lock guards the rest */
    GPtrArray *queue;
    bool stopping;
};

static int on_commit(void *context, sqlite3 *connection, const char *name, int log_pages)
{
    (void)connection;
    (void)name;
    ((struct writer *)context)->log_pages = log_pages;
    return SQLITE_OK;
}

static bool checkpoint(struct writer *writer, int mode)
{
    return sqlite3_wal_checkpoint_v2(writer->transaction.database->connection, NULL, mode, NULL,
                                     NULL) == SQLITE_OK;
}

/* A failure here loses nothing: the log stays, and the next commit tries again. */
static void bound_log(struct writer *writer)
{
    if (writer->log_pages < FORCED_CHECKPOINT_PAGES)
        writer->forced_checkpoint_pages = FORCED_CHECKPOINT_PAGES;
    if (writer->log_pages >= writer->forced_checkpoint_pages) {
        /* A reader outside the collector may never finish, and must not stall every commit. */
        if (!checkpoint(writer, SQLITE_CHECKPOINT_RESTART))
            writer->forced_checkpoint_pages = writer->log_pages + FORCED_CHECKPOINT_PAGES;
    } else if (writer->log_pages >= CHECKPOINT_PAGES) {
        checkpoint(writer, SQLITE_CHECKPOINT_PASSIVE);
    }
    writer->log_pages = 0;
}

static void run_together(struct writer *writer, GPtrArray *requests)
{
    struct transaction *transaction = &writer->transaction;
    g_autoptr(GError) error = NULL;
    bool checkpoint_wanted = false;

    database_run(transaction->database, "BEGIN IMMEDIATE");
    for (guint i = 0; i < requests->len; i++) {
        struct request *request = requests->pdata[i];

        checkpoint_wanted |= !request->job;
        if (request->job && !transaction->database->failure)
            request->job(transaction, request->context);
    }
    dictionary_save(transaction->dictionary);
    if (!database_end_transaction(transaction->database, &error)) {
        dictionary_forget(transaction->dictionary);
        g_hash_table_remove_all(transaction->symbol_tables);
        /* On a full disk, the room that the log takes may be all that is missing. */
        checkpoint(writer, SQLITE_CHECKPOINT_PASSIVE);
    }
    if (checkpoint_wanted)
        checkpoint(writer, SQLITE_CHECKPOINT_TRUNCATE);
    for (guint i = 0; i < requests->len; i++) {
        struct request *request = requests->pdata[i];

        request->error = error ? g_error_copy(error) : NULL;
        sem_post(&request->done);
    }
    bound_log(writer);
}

/* Returns NULL once the writer is to stop. */
static GPtrArray *take_requests(struct writer *writer)
{
    GPtrArray *requests = NULL;

    pthread_mutex_lock(&writer->waiting.lock);
    while (!writer->queue->len && !writer->stopping)
        pthread_cond_wait(&writer->waiting.changed, &writer->waiting.lock);
    if (writer->queue->len) {
        requests = writer->queue;
        writer->queue = g_ptr_array_new();
    }
    pthread_mutex_unlock(&writer->waiting.lock);
    return requests;
}

static void *serve_requests(void *context)
{
    pthread_setname_np(pthread_self(), "writer");
    for (GPtrArray *requests; (requests = take_requests(context)); g_ptr_array_unref(requests))
        run_together(context, requests);
    return NULL;
}

struct writer *writer_start(struct database *database, const struct secret *secret,
                            size_t memory_budget)
{
    struct writer *writer = g_new0(struct writer, 1);

    writer->transaction = (struct transaction){
        .database = database,
        .dictionary = dictionary_new(database, memory_budget / 8),
        .secret = secret,
        .symbol_tables = symbol_cache_new(),
        .max_symbol_bytes = memory_budget / 8,
    };
    writer->forced_checkpoint_pages = FORCED_CHECKPOINT_PAGES;
    writer->queue = g_ptr_array_new();
    sqlite3_busy_timeout(database->connection, READER_PATIENCE_MS);
    sqlite3_wal_hook(database->connection, on_commit, writer);
    waiting_start(&writer->waiting, &writer->thread, serve_requests, writer);
    return writer;
}

void writer_stop(struct writer *writer)
{
    pthread_mutex_lock(&writer->waiting.lock);
    writer->stopping = true;
    pthread_mutex_unlock(&writer->waiting.lock);
    waiting_join(&writer->waiting, writer->thread);
    g_ptr_array_unref(writer->queue);
    g_hash_table_unref(writer->transaction.symbol_tables);
    dictionary_free(writer->transaction.dictionary);
    database_close(writer->transaction.database);
    g_free(writer);
}

bool writer_run(struct writer *writer, write_job *job, void *context, GError **error)
{
    struct request request = {.job = job, .context = context};

    if (!writer)
        return refuse(error, ERROR_FORBIDDEN, "the database is open for reading only");
    sem_init(&request.done, 0, 0);
    pthread_mutex_lock(&writer->waiting.lock);
    g_ptr_array_add(writer->queue, &request);
    pthread_cond_signal(&writer->waiting.changed);
    pthread_mutex_unlock(&writer->waiting.lock);
    while (sem_wait(&request.done) != 0)
        continue;
    sem_destroy(&request.done);
    if (request.error)
        g_propagate_error(error, request.error);
    return !request.error;
}

bool writer_repeat(struct writer *writer, write_job *job, GError **error)
{
    for (bool more = true; more;)
        if (!writer_run(writer, job, &more, error))
            return false;
    return true;
}

void writer_checkpoint(struct writer *writer)
{
    writer_run(writer, NULL, NULL, NULL);
}
