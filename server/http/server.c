#include "server/http/server.h"

#include "server/http/address.h"
#include "server/http/local_socket.h"
#include "server/http/work.h"

#include <netinet/in.h>
#include <string.h>
#include <unistd.h>

/* For a request's line and headers; the longest selector fits, escaped. */
#define CONNECTION_MEMORY_BYTES ((size_t)64 << 10)
/* Room for new connections while those that they displace are being closed. */
#define SPARE_CONNECTIONS 64
#define BODY_MEMORY_BYTES ((size_t)64 << 20)
#define BODY_DISK_BYTES ((size_t)1 << 30)
#define MAX_LOOP_THREADS 8
#define TLS_PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2:-RSA"
#define DRAIN_GRACE_US (10 * G_TIME_SPAN_SECOND)
#define TICKS_PER_REFRESH 5
#define TICKS_PER_SUMMARY 60

static void note_connection(void *context, struct MHD_Connection *connection, void **watched,
                            enum MHD_ConnectionNotificationCode change)
{
    struct server *server = context;

    if (change == MHD_CONNECTION_NOTIFY_STARTED)
        *watched = watch_add(
            server->watch,
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    else
        g_clear_pointer(watched, watch_remove);
}

/* One thread serves some 30,000 plain requests a second, but TLS handshakes need the cores. */
static unsigned loop_threads(bool tls)
{
    unsigned cores = g_get_num_processors();

    return CLAMP(tls ? cores : cores / 4, 1, MAX_LOOP_THREADS);
}

static struct MHD_Daemon *start_daemon(struct server *server, int listener, unsigned threads,
                                       bool tls)
{
    const struct server_options *options = &server->options;
    unsigned flags = MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME;
    struct MHD_OptionItem settings[] = {
        {MHD_OPTION_LISTEN_SOCKET, listener, NULL},
        /* The library gives each thread a share; the watch enforces the whole. */
        {MHD_OPTION_CONNECTION_LIMIT,
         (intptr_t)(threads * (options->connections + SPARE_CONNECTIONS)), NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY_BYTES, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, options->timeout_us / G_TIME_SPAN_SECOND + 1, NULL},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)note_connection, server},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)exchange_end, server},
        {MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1, NULL},
        {MHD_OPTION_THREAD_POOL_SIZE, threads, NULL},
        {tls ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, (void *)options->certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)options->key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_PRIORITIES},
        {MHD_OPTION_END, 0, NULL},
    };

    return MHD_start_daemon(tls ? flags | MHD_USE_TLS : flags, 0, NULL, NULL, exchange_step, server,
                            MHD_OPTION_ARRAY, settings, MHD_OPTION_END);
}

static void note_address(struct server *server)
{
    struct sockaddr_storage storage = {0};
    struct sockaddr *address = (struct sockaddr *)&storage;
    socklen_t size = sizeof storage;

    getsockname(server->options.listener, address, &size);

    g_autofree char *text = address_text(address);

    server->url = g_strconcat(server->options.certificate ? "https://" : "http://", text, NULL);
    if (address_is_loopback(address))
        return;
    if (keyring_is_empty(server->keyring))
        g_warning("there are no tokens, so only this machine is served until you run "
                  "`fieldprof token add`");
    if (!server->options.certificate)
        g_warning("without --tls-cert, or a proxy that adds TLS, tokens and profiles cross the "
                  "network in the clear");
}

static bool start_daemons(struct server *server, GError **error)
{
    bool tls = server->options.certificate;
    g_autoptr(GError) cause = NULL;

    note_address(server);
    server->daemon = start_daemon(server, server->options.listener, loop_threads(tls), tls);
    if (!server->daemon)
        return refuse(error, ERROR_INTERNAL, "cannot start serving%s",
                      tls ? "; the certificate and the key must be in PEM and belong together, "
                            "and the key must have no passphrase"
                          : "");

    int local = local_socket_listen(server->options.database, &cause);

    if (local >= 0)
        server->local_daemon = start_daemon(server, local, 1, false);
    else
        g_warning("%s; commands that write will need --url", cause->message);
    return true;
}

struct server *server_start(const struct server_options *options, GError **error)
{
    struct server *server = g_new0(struct server, 1);

    server->options = *options;
    server->folder = g_path_get_dirname(options->database);
    server->bodies.folder = server->folder;
    server->bodies.memory_limit = BODY_MEMORY_BYTES;
    server->bodies.disk_limit = BODY_DISK_BYTES;
    server->watch = watch_new(options->connections, options->timeout_us);
    server->metrics = metrics_new();
    server->keyring = keyring_new(options->store, error);
    work_open_pools(server);
    if (!server->keyring || !start_daemons(server, error))
        g_clear_pointer(&server, server_stop);
    return server;
}

const char *server_url(const struct server *server)
{
    return server->url;
}

void server_tick(struct server *server)
{
    g_autoptr(GError) error = NULL;

    watch_sweep(server->watch);
    server->ticks++;
    /* Another collector on the same cluster may have changed them. */
    if (server->ticks % TICKS_PER_REFRESH == 0 && !keyring_refresh(server->keyring, &error))
        g_warning("cannot read the tokens: %s", error->message);
    if (server->ticks % TICKS_PER_SUMMARY == 0)
        metrics_log_summary(server->metrics);
}

/* The listener stays open to the end: a 503 tells a client more than a refused connection. */
void server_stop(struct server *server)
{
    server->stopping = true;
    if (server->local_daemon)
        local_socket_remove(server->options.database);
    watch_drain(server->watch, DRAIN_GRACE_US);
    work_close_pools(server);
    g_clear_pointer(&server->daemon, MHD_stop_daemon);
    g_clear_pointer(&server->local_daemon, MHD_stop_daemon);
    metrics_log_summary(server->metrics);
    g_clear_pointer(&server->keyring, keyring_free);
    metrics_free(server->metrics);
    watch_free(server->watch);
    g_free(server->folder);
    g_free(server->url);
    g_free(server);
}
