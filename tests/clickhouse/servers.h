/* Real ClickHouse servers on loopback ports. Each function fails the test if it can't do its job.
 * The servers die with the thread that started them. */
#ifndef FIELDPROF_TESTS_CLICKHOUSE_SERVERS_H
#define FIELDPROF_TESTS_CLICKHOUSE_SERVERS_H

#include <glib.h>
#include <stdbool.h>

#define MAX_SERVERS 2
#define CLUSTER_NAME "profiles"

/* Besides `default`, which needs no password. */
#define GUARDED_USER "guarded"
#define GUARDED_PASSWORD "s3cret&pass"

enum layout {
    ONE_SERVER,
    TWO_SHARDS,
    CURRENT_ENGINE,         /* one server: chdb behind current_engine.cjs */
    CURRENT_ENGINE_CLUSTER, /* the same, as a cluster of one shard */
};

struct servers {
    enum layout layout;
    size_t count;
    char *folder;
    unsigned ports[MAX_SERVERS]; /* of HTTP; the next one is for the native protocol */
    GPid pids[MAX_SERVERS];      /* 0 while one is down */
    GStrv urls;                  /* with the database */
    const char *cluster;         /* or NULL */
    char *options;               /* the two as options of `fieldprof serve` */
    char *database;
};

struct servers *servers_start(enum layout layout);
void servers_free(struct servers *servers);

typedef struct servers Servers;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Servers, servers_free)

/* Points `urls` and `options` at a database that no test has used. */
void servers_use_new_database(struct servers *servers);

/* With SIGKILL, and back with its data. */
void server_kill(struct servers *servers, size_t index);
void server_revive(struct servers *servers, size_t index);

/* Runs a statement in the database on one server, and gives its first value, or 0. */
int64_t server_number(const struct servers *servers, size_t index, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

#endif
