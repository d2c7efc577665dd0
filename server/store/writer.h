/* The one connection that writes, and its thread. Jobs that wait together share a commit. */
#ifndef FIELDPROF_STORE_WRITER_H
#define FIELDPROF_STORE_WRITER_H

#include "server/store/dictionary.h"

/* What a job works with. Only the writer's thread touches it. */
struct transaction {
    struct database *database;
    struct dictionary *dictionary;
    const struct secret *secret;
    /* Build id to struct symbol_table, or to NULL where there are no symbols. */
    GHashTable *symbol_tables;
    size_t max_symbol_bytes;
};

/* Reports failure through the database. That undoes and fails every job in its transaction. */
typedef void write_job(struct transaction *transaction, void *context);

struct writer;

/* Takes the database. `secret` outlives the writer. */
struct writer *writer_start(struct database *database, const struct secret *secret,
                            size_t memory_budget);
void writer_stop(struct writer *writer);

/* Returns once the job's work is durable, or undone. */
bool writer_run(struct writer *writer, write_job *job, void *context, GError **error);

/* Runs a job, whose context is a bool, in one transaction after another while it sets that. */
bool writer_repeat(struct writer *writer, write_job *job, GError **error);

/* Copies the write-ahead log into the file and empties it, if readers allow. */
void writer_checkpoint(struct writer *writer);

#endif
