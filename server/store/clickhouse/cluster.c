#include "server/store/clickhouse/cluster.h"

#include <curl/curl.h>

#define DEFAULT_DATABASE "fieldprof"
#define DEFAULT_TIMEOUT_S 120
#define CONNECT_TIMEOUT_S 5L
#define MAX_REPLY_BYTES ((size_t)2 << 30)
#define FIRST_RELEASE_WITH_ASYNC_INSERT 22
#define MAX_MESSAGE_BYTES 500
#define UNREACHABLE "can't reach ClickHouse at "

/* Waiting for the end of a statement keeps a late error from coming after status 200. */
static const char settings[] =
    "wait_end_of_query=1&default_format=RowBinary&skip_unavailable_shards=0"
    "&insert_distributed_sync=1&max_query_size=268435456&max_ast_elements=20000000"
    "&max_expanded_ast_elements=20000000&max_bytes_before_external_group_by=2000000000"
    "&distributed_aggregation_memory_efficient=1&connect_timeout_with_failover_ms=2000";

static bool is_plain_name(const char *name)
{
    return g_regex_match_simple("^[A-Za-z_][\\w.-]*\\z", name, G_REGEX_RAW, 0);
}

/* No message repeats the URL, which may hold a password. */
static bool add_server(struct cluster *cluster, const char *url, GError **error)
{
    g_autofree char *trimmed = g_strstrip(g_strdup(url));
    g_autofree char *whole = g_strconcat(strstr(url, "://") ? "" : "http://", trimmed, NULL);
    g_autoptr(GUri) uri = g_uri_parse(whole, G_URI_FLAGS_NONE, NULL);
    const char *scheme = uri ? g_uri_get_scheme(uri) : "";

    if (strchr(url, '@') || strchr(url, '?'))
        return refuse(error, ERROR_BAD_INPUT,
                      "--clickhouse takes no user, password or query, which process listings show; "
                      "set FIELDPROF_CLICKHOUSE_USER and FIELDPROF_CLICKHOUSE_PASSWORD");
    if ((strcmp(scheme, "http") != 0 && strcmp(scheme, "https") != 0) || !*g_uri_get_host(uri))
        return refuse(error, ERROR_BAD_INPUT,
                      "--clickhouse takes a server's HTTP address, as in http://host:8123");

    g_autofree char *path = g_strstrip(g_strdelimit(g_strdup(g_uri_get_path(uri)), "/", ' '));
    const char *database = *path ? path : DEFAULT_DATABASE;
    g_autofree char *server = g_uri_join(G_URI_FLAGS_NONE, scheme, NULL, g_uri_get_host(uri),
                                         g_uri_get_port(uri), "", NULL, NULL);

    if (!is_plain_name(database) || strpbrk(database, ".-"))
        return refuse(error, ERROR_BAD_INPUT,
                      "the path of --clickhouse names a database, in letters, digits and _");
    if (cluster->database && strcmp(cluster->database, database) != 0)
        return refuse(error, ERROR_BAD_INPUT, "each --clickhouse must name the same database");
    if (g_strv_contains((const char *const *)cluster->servers, server))
        return refuse(error, ERROR_BAD_INPUT, "--clickhouse names %s twice", server);
    cluster->database = cluster->database ?: g_strdup(database);
    cluster->servers[g_strv_length(cluster->servers)] = g_steal_pointer(&server);
    return true;
}

static bool check_name(const struct cluster *cluster, GError **error)
{
    if (!cluster->name && g_strv_length(cluster->servers) > 1)
        return refuse(error, ERROR_BAD_INPUT,
                      "several servers need --clickhouse-cluster, the name that their "
                      "remote_servers gives them");
    if (cluster->name && !is_plain_name(cluster->name))
        return refuse(error, ERROR_BAD_INPUT, "--clickhouse-cluster is not a cluster's name");
    return true;
}

struct cluster *cluster_new(const char *const *urls, const char *name, GError **error)
{
    g_autoptr(Cluster) cluster = g_new0(struct cluster, 1);

    curl_global_init(CURL_GLOBAL_DEFAULT);
    cluster->name = g_strdup(name);
    cluster->servers = g_new0(char *, g_strv_length((char **)urls) + 1);
    for (; *urls; urls++)
        if (!add_server(cluster, *urls, error))
            return NULL;
    return check_name(cluster, error) ? g_steal_pointer(&cluster) : NULL;
}

void cluster_free(struct cluster *cluster)
{
    if (!cluster)
        return;
    g_strfreev(cluster->servers);
    g_free(cluster->name);
    g_free(cluster->database);
    g_free(cluster);
}

const char *cluster_local_suffix(const struct cluster *cluster)
{
    return cluster->name ? "_local" : "";
}

bool session_check(struct session *session, GError **error)
{
    if (!session->failure)
        return true;
    g_propagate_error(error, g_steal_pointer(&session->failure));
    return false;
}

void session_fail(struct session *session, enum error_code code, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!session->failure)
        set_error(&session->failure, code, "%s", message);
}

void session_check_database(struct session *session, struct database *database)
{
    database_check(database, session->failure ? NULL : &session->failure);
}

bool session_is_unreachable(const struct session *session)
{
    return session->failure && g_str_has_prefix(session->failure->message, UNREACHABLE);
}

static void append_replica_settings(GString *url, const struct session *session)
{
    g_string_append_printf(url,
                           "&insert_quorum=%u&insert_quorum_timeout=20000&load_balancing=in_order"
                           "&prefer_localhost_replica=0&max_replica_delay_for_distributed_queries=5"
                           "&fallback_to_stale_replicas_for_distributed_queries=0",
                           session->cluster->replicas / 2 + 1);
    if (session->linear)
        g_string_append(url, "&select_sequential_consistency=1");
    if (session->linear && session->cluster->release >= FIRST_RECENT_RELEASE)
        g_string_append(url, "&insert_quorum_parallel=0");
}

static char *address_of(const struct session *session, const char *server, const char *statement)
{
    const struct cluster *cluster = session->cluster;
    GString *url = g_string_new(server);

    g_string_append_printf(url, "/?%s", settings);
    /* A session for one server may be about to create the database. */
    if (!session->server)
        g_string_append_printf(url, "&database=%s", cluster->database);
    if (cluster->release >= FIRST_RELEASE_WITH_ASYNC_INSERT)
        g_string_append(url, "&async_insert=0");
    if (cluster->replicas > 1)
        append_replica_settings(url, session);
    if (statement)
        g_string_append_uri_escaped(g_string_append(url, "&query="), statement, NULL, FALSE);
    return g_string_free(url, FALSE);
}

static size_t keep_reply(char *data, size_t size, size_t count, void *context)
{
    GString *reply = context;

    if (reply->len > MAX_REPLY_BYTES)
        return 0;
    g_string_append_len(reply, data, (gssize)(size * count));
    return size * count;
}

static int is_stopping(void *cluster, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                       curl_off_t sent)
{
    (void)to_get;
    (void)got;
    (void)to_send;
    (void)sent;
    return ((struct cluster *)cluster)->stopping;
}

/* Each request has a connection of its own: on a reused one that dies, libcurl would silently send
 * an insert again. */
static CURLcode post(const struct session *session, const char *url, struct blob body,
                     GString *reply, long *status)
{
    CURL *curl = curl_easy_init();
    struct curl_slist *headers = curl_slist_append(NULL, "Expect:");
    const char *user = g_getenv("FIELDPROF_CLICKHOUSE_USER");
    const char *password = g_getenv("FIELDPROF_CLICKHOUSE_PASSWORD");
    const char *authorities = g_getenv("FIELDPROF_CLICKHOUSE_CA_FILE");

    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_USERNAME, user && *user ? user : "default");
    curl_easy_setopt(curl, CURLOPT_PASSWORD, password ?: "");
    if (authorities && *authorities)
        curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body.data);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.size);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, session->timeout_s ?: DEFAULT_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)CURL_MAX_READ_SIZE);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_reply);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, reply);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, is_stopping);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, session->cluster);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);

    CURLcode result = curl_easy_perform(curl);
    long sent = 0;

    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, status);
    curl_easy_getinfo(curl, CURLINFO_REQUEST_SIZE, &sent);
    curl_easy_cleanup(curl);
    curl_slist_free_all(headers);
    return result == CURLE_OPERATION_TIMEDOUT && !sent ? CURLE_COULDNT_CONNECT : result;
}

static void note_refusal(struct session *session, const char *server, long status, GString *reply)
{
    const char *text =
        g_strchomp(g_strdelimit(g_string_truncate(reply, MAX_MESSAGE_BYTES)->str, "\r\n", ' '));

    if (status == ERROR_UNAUTHORIZED || status == ERROR_FORBIDDEN)
        session_fail(session, ERROR_INTERNAL,
                     "ClickHouse at %s refuses FIELDPROF_CLICKHOUSE_USER or "
                     "FIELDPROF_CLICKHOUSE_PASSWORD: %s",
                     server, text);
    else if (strstr(text, "All connection tries failed"))
        session_fail(session, ERROR_UNAVAILABLE, "a shard of ClickHouse is down: %s", text);
    else
        session_fail(session, ERROR_UNAVAILABLE, "ClickHouse at %s failed with status %ld: %s",
                     server, status, text);
}

static void try_server(struct session *session, const char *server, const char *statement,
                       const GString *data, GString *reply)
{
    g_autofree char *url = address_of(session, server, data ? statement : NULL);
    struct blob body = {data ? data->str : statement, data ? data->len : strlen(statement)};
    long status = 0;
    CURLcode result = post(session, url, body, reply, &status);

    if (result == CURLE_COULDNT_CONNECT || result == CURLE_COULDNT_RESOLVE_HOST)
        session_fail(session, ERROR_UNAVAILABLE, UNREACHABLE "%s: %s", server,
                     curl_easy_strerror(result));
    else if (result == CURLE_WRITE_ERROR)
        session_fail(session, ERROR_UNPROCESSABLE, "the answer is too large; select less");
    else if (result != CURLE_OK)
        session_fail(session, ERROR_UNAVAILABLE, "ClickHouse at %s gave no answer: %s", server,
                     curl_easy_strerror(result));
    else if (status != 200)
        note_refusal(session, server, status, reply);
}

GBytes *session_send(struct session *session, const char *statement, const GString *data)
{
    struct cluster *cluster = session->cluster;
    guint count = g_strv_length(cluster->servers);
    GString *reply = g_string_new(NULL);

    for (guint tries = session->server ? 1 : count; tries > 0 && !session->failure; tries--) {
        unsigned index = cluster->preferred;

        try_server(session, session->server ?: cluster->servers[index], statement, data, reply);
        if (!session->failure)
            break;
        /* The server may have come back empty, or been replaced. */
        cluster->prepared = false;
        if (!session->server)
            cluster->preferred = (index + 1) % count;
        if (tries > 1 && session_is_unreachable(session))
            g_clear_error(&session->failure);
    }
    return g_string_free_to_bytes(session->failure ? g_string_truncate(reply, 0) : reply);
}

GBytes *session_ask(struct session *session, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *statement = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return session_send(session, statement, NULL);
}
