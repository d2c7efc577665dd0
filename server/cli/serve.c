#include "server/cli/output.h"
#include "server/cli/store_options.h"
#include "server/cli/symbol_search.h"
#include "server/cli/turn.h"
#include "server/http/address.h"
#include "server/http/server.h"

#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#define DEFAULT_MAX_BODY ((size_t)1 << 30)
#define DEFAULT_CONNECTIONS 2048
#define DEFAULT_TIMEOUT_S 30
#define MAX_TIMEOUT_S 86400
#define MIN_DEFAULT_QUERIES 4
#define REUSED_HEAP_DIVISOR 16
/* For the store and the like. */
#define SPARE_DESCRIPTORS 256

static const struct parameter serve_options[] = {
    {"listen", "ADDRESS",
     "HOST:PORT to listen on (default " DEFAULT_LISTEN_ADDRESS "); port 0 takes a free one"},
    {"tls_cert", "FILE", "Serve HTTPS with this certificate and its chain, in PEM"},
    {"tls_key", "FILE", "Its private key, if that is not in the same file"},
    {"max_body", "SIZE", "The largest upload, whatever its key allows (default 1G)"},
    {"connections", "N", "Open at once; past that, the slowest is closed (default 2048)"},
    {"queries", "N", "Run at once; more wait their turn (default: one a core, at least 4)"},
    {"timeout", "SECONDS", "How long a connection may be idle or stall (default 30)"},
    {"log_requests", NULL, "Log every request, and not only refusals and slow ones"},
    {0},
};

/* All that runs, in the order of starting. */
struct collector {
    struct server_options options;
    char *certificate;
    char *key;
    struct searches *searches;
    struct server *server;
};

static void write_log(const char *domain, GLogLevelFlags level, const char *message, void *unused)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    /* The journal keeps its own time. */
    g_autofree char *time =
        g_log_writer_is_journald(STDERR_FILENO) ? g_strdup("") : g_date_time_format(now, "%FT%TZ ");

    (void)domain;
    (void)unused;
    if (!(level & (G_LOG_LEVEL_INFO | G_LOG_LEVEL_DEBUG)))
        print_line(stderr, "%s%s%s", time, level & G_LOG_LEVEL_MESSAGE ? "" : "warning: ", message);
}

/* Blocks them in every thread to come. Under nohup, SIGHUP is not one. */
static sigset_t take_stop_signals(void)
{
    struct sigaction hangup;
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    return signals;
}

static void prepare_process(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    g_log_set_default_handler(write_log, NULL);
}

/* Fresh pages for each query's arrays took a quarter of its time, so each of malloc's arenas keeps
 * a share of the budget. No more threads than cores run at a time. */
static void size_heaps(size_t memory_budget)
{
    int reused = (int)(MIN(memory_budget, DEFAULT_MEMORY_BUDGET) / REUSED_HEAP_DIVISOR);

    mallopt(M_ARENA_MAX, 2 * (int)g_get_num_processors());
    mallopt(M_MMAP_THRESHOLD, reused / 2);
    mallopt(M_TRIM_THRESHOLD, reused);
}

/* A connection needs two: its socket, and perhaps a file for its body. */
static size_t affordable_connections(size_t wanted)
{
    struct rlimit limit = {0};

    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);

    size_t affordable = (MAX(limit.rlim_cur, SPARE_DESCRIPTORS * 2) - SPARE_DESCRIPTORS) / 2;

    if (affordable < wanted)
        g_warning("the limit on open files allows only %zu connections", affordable);
    return MIN(wanted, affordable);
}

static bool read_limits(const struct invocation *invocation, struct server_options *options,
                        GError **error)
{
    size_t timeout_s = DEFAULT_TIMEOUT_S;

    options->max_body = DEFAULT_MAX_BODY;
    options->connections = DEFAULT_CONNECTIONS;
    options->queries = MAX(g_get_num_processors(), MIN_DEFAULT_QUERIES);
    options->log_requests = invocation_switch(invocation, "log_requests");
    if (!request_size(&invocation->given, "max_body", &options->max_body, error) ||
        !request_count(&invocation->given, "connections", &options->connections, error) ||
        !request_count(&invocation->given, "queries", &options->queries, error) ||
        !request_count(&invocation->given, "timeout", &timeout_s, error))
        return false;
    if (!options->max_body || !options->connections || !options->queries || !timeout_s)
        return refuse(error, ERROR_BAD_INPUT,
                      "--max-body, --connections, --queries and --timeout cannot be 0");
    options->connections = affordable_connections(options->connections);
    options->timeout_us = (int64_t)MIN(timeout_s, MAX_TIMEOUT_S) * G_TIME_SPAN_SECOND;
    return true;
}

static bool read_certificate(const struct invocation *invocation, struct collector *collector,
                             GError **error)
{
    const char *certificate = request_text(&invocation->given, "tls_cert");
    const char *key = request_text(&invocation->given, "tls_key");

    if (!invocation_switch(invocation, "tls_cert") && !invocation_switch(invocation, "tls_key"))
        return true;
    if (!certificate)
        return refuse(error, ERROR_BAD_INPUT, "TLS needs a file for --tls-cert");
    if (!g_file_get_contents(certificate, &collector->certificate, NULL, error) ||
        !g_file_get_contents(key ? key : certificate, &collector->key, NULL, error))
        return false;
    collector->options.certificate = collector->certificate;
    collector->options.key = collector->key;
    return true;
}

static bool open_store(const struct invocation *invocation, struct server_options *options,
                       GError **error)
{
    struct store_options settings;
    int socket_file = -1;

    if (!invocation_store_options(invocation, &settings, error))
        return false;
    size_heaps(settings.memory_budget ?: DEFAULT_MEMORY_BUDGET);
    settings.keep_warm = true;
    options->database = settings.path;
    if (!reach_database(&settings, &options->store, &socket_file, error))
        return false;
    if (options->store)
        return true;
    close(socket_file);
    return refuse(error, ERROR_UNAVAILABLE, "another collector is serving %s", settings.path);
}

static bool start_collector(const struct invocation *invocation, struct collector *collector,
                            GError **error)
{
    struct server_options *options = &collector->options;
    const char *address = request_text(&invocation->given, "listen");

    if (invocation_switch(invocation, "url") || invocation_switch(invocation, "token"))
        return refuse(error, ERROR_BAD_INPUT,
                      "serve takes --listen for its address, and its tokens from `fieldprof token "
                      "add`");
    if (!read_limits(invocation, options, error) || !read_certificate(invocation, collector, error))
        return false;
    options->listener = listen_on(address ? address : DEFAULT_LISTEN_ADDRESS, error);
    if (options->listener < 0 || !open_store(invocation, options, error))
        return false;
    collector->searches = searches_start(invocation, options->store, error);
    collector->server = collector->searches ? server_start(options, error) : NULL;
    return collector->server;
}

static void stop_collector(struct collector *collector)
{
    g_clear_pointer(&collector->server, server_stop);
    g_clear_pointer(&collector->searches, searches_end);
    g_clear_pointer(&collector->options.store, store_close);
    g_free(collector->certificate);
    g_free(collector->key);
}

static void serve_until(struct collector *collector, const sigset_t *signals)
{
    const struct timespec tick = {.tv_sec = 1};

    print_line(stdout, "fieldprof: serving %s at %s", collector->options.database,
               server_url(collector->server));
    fflush(stdout);
    clearerr(stdout);
    while (sigtimedwait(signals, NULL, &tick) < 0)
        server_tick(collector->server);
    g_message("stopping");
}

static bool run_serve(struct invocation *invocation, GError **error)
{
    sigset_t signals = take_stop_signals();
    struct collector collector = {0};

    prepare_process();
    bool started = start_collector(invocation, &collector, error);

    if (started)
        serve_until(&collector, &signals);
    stop_collector(&collector);
    return started;
}

const struct command serve_commands[] = {
    {
        .name = "serve",
        .summary = "Run the collector and its dashboard",
        .description =
            "The collector takes reporters' uploads, and answers the dashboard and the REST API. "
            "It prints its address once it listens. SIGTERM lets it finish what is under way.\n"
            "Until `fieldprof token add` has made a token, it serves this machine only, and asks "
            "for none. Other commands work on the same --db while it runs.",
        .examples = "fieldprof serve\n"
                    "fieldprof serve --db /var/lib/fieldprof/fieldprof.db --listen :443 "
                    "--tls-cert chain.pem --tls-key key.pem",
        .options = {serve_options, serving_store_options, clickhouse_options,
                    symbol_search_options},
        .run = run_serve,
    },
    {0},
};
