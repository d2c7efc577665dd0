#include "server/http/pages.h"

#include "config.h"
#include "server/http/gate.h"
#include "server/http/respond.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define METRICS_PATH "/metrics"

static void append_work(GString *text, struct server *server)
{
    metrics_describe(text, "fieldprof_requests_in_progress", "gauge",
                     "Requests that have a worker, or wait for one.");
    for (enum work work = 0; work < WORK_COUNT; work++) {
        struct pool_load load = pool_load(server->pools[work]);

        g_string_append_printf(
            text,
            "fieldprof_requests_in_progress{work=\"%s\",state=\"running\"} %zu\n"
            "fieldprof_requests_in_progress{work=\"%s\",state=\"waiting\"} %zu\n",
            load.name, load.running, load.name, load.waiting);
    }
}

static uint64_t file_size(const char *path, const char *suffix)
{
    g_autofree char *whole = g_strconcat(path, suffix, NULL);
    struct stat status;

    return stat(whole, &status) == 0 ? status.st_size : 0;
}

static uint64_t resident_bytes(void)
{
    g_autofree char *sizes = NULL;

    if (!g_file_get_contents("/proc/self/statm", &sizes, NULL, NULL))
        return 0;
    return strtoull(strchrnul(sizes, ' '), NULL, 10) * getpagesize();
}

static GBytes *metrics_page(struct server *server)
{
    struct watch_counts connections = watch_counts(server->watch);
    GString *text = g_string_new(NULL);
    struct timespec cpu;

    metrics_describe(text, "fieldprof_build_info", "gauge", "The collector's version.");
    g_string_append(text, "fieldprof_build_info{version=\"" PACKAGE_VERSION "\"} 1\n");
    metrics_append(server->metrics, text);
    append_work(text, server);
    metrics_append_value(text, "fieldprof_connections", "gauge", "Open connections.",
                         connections.open);
    metrics_append_value(text, "fieldprof_connections_cut_total", "counter",
                         "Connections closed for being idle or slow.", connections.cut);
    metrics_append_value(text, "fieldprof_body_memory_bytes", "gauge",
                         "Request bodies held in memory.", server->bodies.memory_used);
    metrics_append_value(text, "fieldprof_body_disk_bytes", "gauge", "Request bodies held on disk.",
                         server->bodies.disk_used);
    metrics_append_value(text, "fieldprof_database_bytes", "gauge",
                         "The size of the database file.", file_size(server->options.database, ""));
    metrics_append_value(text, "fieldprof_wal_bytes", "gauge", "The size of its write-ahead log.",
                         file_size(server->options.database, "-wal"));
    metrics_append_value(text, "process_resident_memory_bytes", "gauge", "Resident memory.",
                         resident_bytes());
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
    metrics_describe(text, "process_cpu_seconds_total", "counter", "User and system CPU time.");
    g_string_append_printf(text, "process_cpu_seconds_total %.3f\n",
                           (double)cpu.tv_sec + (double)cpu.tv_nsec / NS_PER_SECOND);
    return g_string_free_to_bytes(text);
}

bool is_page(const char *path)
{
    return strcmp(path, HEALTH_PATH) == 0 || strcmp(path, METRICS_PATH) == 0 ||
           web_asset_find(path);
}

bool serve_page(struct exchange *exchange, GError **error)
{
    const struct web_asset *asset = web_asset_find(exchange->path);

    if (strcmp(exchange->method, MHD_HTTP_METHOD_GET) != 0)
        return refuse(error, ERROR_WRONG_METHOD, "%s takes GET, not %.20s", exchange->path,
                      exchange->method);
    if (asset) {
        respond_with_asset(exchange, asset);
    } else if (strcmp(exchange->path, HEALTH_PATH) == 0) {
        g_auto(ApiReply) reply = {.json = json_pack("{ss}", "status", "ok")};

        respond_with_reply(exchange, &reply);
    } else if (gate_authorize(exchange, ROLE_READ, error)) {
        g_autoptr(GBytes) text = metrics_page(exchange->server);

        respond_with_text(exchange, "text/plain; version=0.0.4; charset=utf-8", text);
    } else {
        return false;
    }
    return true;
}
