#include "server/store/clickhouse/tables.h"

#define MUTATION_POLL_US (20 * G_TIME_SPAN_MILLISECOND)

static const char *const migrations[] = {
#include "schema/clickhouse/migrations.inc"
};

static char *replace(const char *text, const char *pattern, const char *replacement)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_DOTALL, 0, NULL);

    return g_regex_replace(regex, text, -1, 0, replacement, 0, NULL);
}

static void create_table(struct session *session, const GMatchInfo *parts)
{
    const struct cluster *cluster = session->cluster;
    const char *database = cluster->database;
    g_auto(GStrv) part = g_match_info_fetch_all(parts);
    const char *table = part[1];
    g_autofree char *engine =
        cluster->replicas > 1
            ? g_strdup_printf("Replicated%s('/clickhouse/tables/{shard}/%s/%s', '{replica}'%s%s)",
                              part[3], database, table, *part[4] ? ", " : "", part[4])
            : g_strdup_printf("%s(%s)", part[3], part[4]);

    session_run(session, "CREATE TABLE IF NOT EXISTS %s.%s%s %s ENGINE = %s %s", database, table,
                cluster_local_suffix(cluster), part[2], engine, part[5]);
    if (cluster->name)
        session_run(session,
                    "CREATE TABLE IF NOT EXISTS %s.%s %s ENGINE = Distributed('%s', '%s', "
                    "'%s_local', %s)",
                    database, table, part[2], cluster->name, database, table, part[6]);
}

static void apply(struct session *session, const char *migration)
{
    bool recent = session->cluster->release >= FIRST_RECENT_RELEASE;
    g_autofree char *bare = replace(migration, "--[^\n]*", "");
    g_autofree char *coded = replace(bare, "\\{zstd\\}", recent ? "CODEC(ZSTD(1))" : "");
    g_autofree char *script = replace(
        coded, "\\{durable\\}", recent ? ", fsync_after_insert = 1, fsync_part_directory = 1" : "");
    g_auto(GStrv) statements = g_strsplit(script, ";\n", 0);
    g_autoptr(GRegex) creation =
        g_regex_new("^CREATE TABLE (\\w+) (.*)\\sENGINE = (\\w+)\\((\\w*)\\)(.*)\\sSHARD BY (.*)",
                    G_REGEX_DOTALL, 0, NULL);

    for (char **statement = statements; *statement; statement++) {
        g_autoptr(GMatchInfo) parts = NULL;

        if (g_regex_match(creation, g_strstrip(*statement), 0, &parts))
            create_table(session, parts);
        else if (**statement)
            session_fail(session, ERROR_INTERNAL, "a migration can't hold: %s", *statement);
    }
}

static void learn_layout(struct session *session)
{
    struct cluster *cluster = session->cluster;
    unsigned release = session_number(session, "SELECT toUInt64(splitByChar('.', version())[1])");

    if (release && (!cluster->release || release < cluster->release))
        cluster->release = release;
    if (!cluster->name)
        return;

    g_auto(Rows) rows =
        rows_ask(session,
                 "SELECT count(), max(replica_num), uniqExact(shard_num) FROM system.clusters "
                 "WHERE cluster = '%s'",
                 cluster->name);
    uint64_t servers = take_u64(&rows.cursor);
    unsigned replicas = take_u32(&rows.cursor);

    if (!servers)
        session_fail(session, ERROR_BAD_INPUT, "ClickHouse at %s has no cluster named %s",
                     session->server, cluster->name);
    else if (servers != g_strv_length(cluster->servers))
        session_fail(session, ERROR_BAD_INPUT,
                     "the cluster %s has %" PRIu64 " servers; give --clickhouse once for each",
                     cluster->name, servers);
    else if (servers != replicas * take_u64(&rows.cursor))
        session_fail(session, ERROR_BAD_INPUT,
                     "each shard of the cluster %s must have as many replicas", cluster->name);
    else
        cluster->replicas = replicas;
}

/* The table `format` is each server's own, and says which migrations it has had. */
static void migrate_server(struct session *session)
{
    const char *database = session->cluster->database;
    const char *layout = session->cluster->name ?: "";

    if (!session_number(session,
                        "SELECT count() FROM system.tables WHERE database = '%s' AND name = "
                        "'format'",
                        database)) {
        if (!session_number(session, "SELECT count() FROM system.databases WHERE name = '%s'",
                            database))
            session_run(session, "CREATE DATABASE IF NOT EXISTS %s", database);
        session_run(session,
                    "CREATE TABLE IF NOT EXISTS %s.format (version UInt64, cluster String) "
                    "ENGINE = MergeTree() ORDER BY version",
                    database);
    }

    g_auto(Rows) rows =
        rows_ask(session, "SELECT max(version), any(cluster) FROM %s.format", database);
    uint64_t version = take_u64(&rows.cursor);
    g_autofree char *made_for = take_string_copy(&rows.cursor);

    if (version && strcmp(made_for, layout) != 0)
        session_fail(session, ERROR_BAD_INPUT, "the database %s at %s was made for %s%s", database,
                     session->server, *made_for ? "--clickhouse-cluster " : "a single server",
                     made_for);
    if (version > G_N_ELEMENTS(migrations))
        session_fail(session, ERROR_BAD_INPUT,
                     "the database %s at %s is from a newer release of fieldprof", database,
                     session->server);
    for (; version < G_N_ELEMENTS(migrations) && !session->failure; version++) {
        apply(session, migrations[version]);
        session_run(session, "INSERT INTO %s.format VALUES (%" PRIu64 ", '%s')", database,
                    version + 1, layout);
    }
}

void tables_prepare(struct session *session)
{
    struct cluster *cluster = session->cluster;
    bool answered = false;

    if (cluster->prepared || session->failure)
        return;
    for (char **server = cluster->servers; *server && !session->failure; server++) {
        session->server = *server;
        learn_layout(session);
        migrate_server(session);
        answered |= !session->failure;
        /* Its replicas may do; if not, the next statement says that a shard is down. */
        if (session_is_unreachable(session) && (answered || server[1]))
            g_clear_error(&session->failure);
    }
    session->server = NULL;
    cluster->prepared = !session->failure;
}

struct round {
    guint asked;
    guint unreachable;
};

/* Points the session at each server in turn, and then at none. What is done on one replica reaches
 * the others, so fewer servers than a shard has may be out of reach. */
static bool next_server(struct session *session, struct round *round)
{
    if (round->asked && session_is_unreachable(session) &&
        ++round->unreachable < session->cluster->replicas)
        g_clear_error(&session->failure);
    session->server = session->failure ? NULL : session->cluster->servers[round->asked++];
    return session->server;
}

static void await_mutations(struct session *session, const char *table)
{
    const struct cluster *cluster = session->cluster;
    int64_t deadline_us = g_get_monotonic_time() + LONG_TIMEOUT_S * G_TIME_SPAN_SECOND;

    while (session_number(session,
                          "SELECT count() FROM system.mutations WHERE database = '%s' AND "
                          "table = '%s%s' AND is_done = 0",
                          cluster->database, table, cluster_local_suffix(cluster))) {
        if (cluster->stopping || g_get_monotonic_time() > deadline_us)
            session_fail(session, ERROR_UNAVAILABLE, "ClickHouse at %s is still altering %s",
                         session->server, table);
        g_usleep(MUTATION_POLL_US);
    }
}

bool tables_can_mutate(const struct cluster *cluster)
{
    return cluster->replicas <= 1 || cluster->release >= FIRST_RECENT_RELEASE;
}

void tables_require_mutation(struct session *session)
{
    if (!tables_can_mutate(session->cluster))
        session_fail(session, ERROR_UNPROCESSABLE,
                     "removing profiles from replicas needs ClickHouse %d or later",
                     FIRST_RECENT_RELEASE);
}

void tables_mutate(struct session *session, const char *table, const char *format, ...)
{
    const struct cluster *cluster = session->cluster;
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *mutation = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    for (struct round round = {0}; next_server(session, &round);) {
        session_run(session, "ALTER TABLE %s.%s%s %s", cluster->database, table,
                    cluster_local_suffix(cluster), mutation);
    }
    for (struct round round = {0}; next_server(session, &round);) {
        await_mutations(session, table);
    }
}

void tables_drop_partitions(struct session *session, const char *table,
                            bool (*is_dead)(uint32_t day, uint64_t edition, void *context),
                            void *context)
{
    const struct cluster *cluster = session->cluster;
    const char *suffix = cluster_local_suffix(cluster);

    for (struct round round = {0}; next_server(session, &round);) {
        g_auto(Rows) rows = rows_ask(session,
                                     "SELECT DISTINCT partition_id FROM system.parts WHERE active "
                                     "AND database = '%s' AND table = '%s%s'",
                                     cluster->database, table, suffix);

        while (rows_next(&rows)) {
            g_autofree char *id = take_string_copy(&rows.cursor);
            char *rest = NULL;
            uint32_t day = strtoul(id, &rest, 10);

            if (is_dead(day, *rest ? strtoull(rest + 1, NULL, 10) : 0, context))
                session_run(session, "ALTER TABLE %s.%s%s DROP PARTITION ID '%s'",
                            cluster->database, table, suffix, id);
        }
    }
}

uint64_t tables_bytes(struct session *session)
{
    const struct cluster *cluster = session->cluster;
    uint64_t bytes = 0;

    for (struct round round = {0}; next_server(session, &round);) {
        bytes += session_number(session,
                                "SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND "
                                "database = '%s' AND table NOT LIKE 'symbols%%'",
                                cluster->database);
    }
    return bytes / MAX(cluster->replicas, 1);
}
