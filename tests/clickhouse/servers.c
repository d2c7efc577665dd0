#include "tests/clickhouse/servers.h"

#include "tests/support/process.h"
#include "tests/support/suite.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Below the ports that the kernel hands out, so that none is taken while its server is down. */
#define FIRST_PORT 12000
#define LAST_PORT 32000
#define POLL_US (20 * G_TIME_SPAN_MILLISECOND)

static bool is_current(const struct servers *servers)
{
    return servers->layout >= CURRENT_ENGINE;
}

static bool is_listening(unsigned port)
{
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool connected = connect(connection, (struct sockaddr *)&address, sizeof address) == 0;

    close(connection);
    return connected;
}

static bool is_free(unsigned port)
{
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool bound = bind(listener, (struct sockaddr *)&address, sizeof address) == 0;

    close(listener);
    return bound;
}

static void choose_ports(struct servers *servers)
{
    g_autoptr(GRand) random = g_rand_new();

    for (bool all_free = false; !all_free;) {
        unsigned first = g_rand_int_range(random, FIRST_PORT, LAST_PORT);

        all_free = true;
        for (size_t i = 0; i < servers->count; i++) {
            servers->ports[i] = first + 2 * i;
            all_free &= is_free(servers->ports[i]) && is_free(servers->ports[i] + 1);
        }
    }
}

static void append_user(GString *xml, const char *name, const char *password)
{
    g_string_append_printf(xml,
                           "<%s><password><![CDATA[%s]]></password><profile>default</profile>"
                           "<networks><ip>127.0.0.1</ip></networks><quota>default</quota></%s>",
                           name, password, name);
}

static void write_config(const struct servers *servers, size_t index, const char *folder)
{
    g_autoptr(GString) xml = g_string_new("<yandex><remote_servers><" CLUSTER_NAME ">");
    g_autofree char *path = g_build_filename(folder, "config.xml", NULL);

    for (size_t i = 0; i < servers->count; i++)
        g_string_append_printf(xml,
                               "<shard><replica><host>127.0.0.1</host><port>%u</port></replica>"
                               "</shard>",
                               servers->ports[i] + 1);
    g_string_append_printf(xml, "</" CLUSTER_NAME "></remote_servers><tcp_port>%u</tcp_port>",
                           servers->ports[index] + 1);
    if (!is_current(servers)) {
        g_string_append_printf(
            xml,
            "<listen_host>127.0.0.1</listen_host><http_port>%u</http_port><path>%s/</path>"
            "<logger><level>warning</level><console>1</console></logger>"
            "<mark_cache_size>268435456</mark_cache_size><users_config>config.xml</users_config>"
            "<profiles><default/></profiles><quotas><default/></quotas><users>",
            servers->ports[index], folder);
        append_user(xml, "default", "");
        append_user(xml, GUARDED_USER, GUARDED_PASSWORD);
        g_string_append(xml, "</users>");
    }
    g_mkdir_with_parents(folder, 0700);
    ck_assert(g_file_set_contents(path, g_string_append(xml, "</yandex>")->str, -1, NULL));
}

static void die_with_parent(void *unused)
{
    (void)unused;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static void spawn(struct servers *servers, size_t index)
{
    g_autofree char *folder = g_strdup_printf("%s/%zu", servers->folder, index);
    g_autofree char *config = g_strconcat("--config-file=", folder, "/config.xml", NULL);
    g_autofree char *port = g_strdup_printf("%u", servers->ports[index]);
    g_autofree char *log_path = g_build_filename(folder, "log", NULL);
    const char *adapter = TOP_SOURCE_DIR "/tests/clickhouse/current_engine.cjs";
    const char *const old[] = {"/usr/sbin/clickhouse-server", config, NULL};
    const char *const current[] = {"node", adapter, folder, port, NULL};
    g_auto(GStrv) environment = g_environ_setenv(
        g_get_environ(), "NODE_PATH", TOP_BUILD_DIR "/tests/clickhouse/chdb/node_modules", TRUE);
    g_autoptr(GError) error = NULL;

    write_config(servers, index, folder);

    int log = open(log_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

    assert_ok(g_spawn_async_with_pipes_and_fds(
                  folder, is_current(servers) ? current : old, (const char *const *)environment,
                  G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_SEARCH_PATH, die_with_parent, NULL, -1, log,
                  log, NULL, NULL, 0, &servers->pids[index], NULL, NULL, NULL, &error),
              error);
    close(log);
}

static void await_listening(const struct servers *servers, size_t index)
{
    while (!is_listening(servers->ports[index]) ||
           (!is_current(servers) && !is_listening(servers->ports[index] + 1))) {
        if (waitpid(servers->pids[index], NULL, WNOHANG) != 0)
            ck_abort_msg("ClickHouse did not start: %s",
                         shell_output("tail -c 2000 %s/%zu/log", servers->folder, index));
        g_usleep(POLL_US);
    }
}

void servers_use_new_database(struct servers *servers)
{
    GString *options = g_string_new(NULL);

    g_free(servers->database);
    servers->database = g_strdup_printf("test_%" G_GINT64_FORMAT, g_get_real_time());
    for (size_t i = 0; i < servers->count; i++) {
        g_free(servers->urls[i]);
        servers->urls[i] =
            g_strdup_printf("http://127.0.0.1:%u/%s", servers->ports[i], servers->database);
        g_string_append_printf(options, " --clickhouse %s", servers->urls[i]);
    }
    if (servers->cluster)
        g_string_append(options, " --clickhouse-cluster " CLUSTER_NAME);
    g_free(servers->options);
    servers->options = g_string_free(options, FALSE);
}

struct servers *servers_start(enum layout layout)
{
    struct servers *servers = g_new(struct servers, 1);

    *servers = (struct servers){
        .layout = layout,
        .count = layout == TWO_SHARDS ? 2 : 1,
        .folder = g_dir_make_tmp("fieldprof-clickhouse-XXXXXX", NULL),
        .urls = g_new0(char *, MAX_SERVERS + 1),
        .cluster = layout == TWO_SHARDS || layout == CURRENT_ENGINE_CLUSTER ? CLUSTER_NAME : NULL,
    };
    ck_assert_ptr_nonnull(servers->folder);
    choose_ports(servers);
    for (size_t i = 0; i < servers->count; i++)
        spawn(servers, i);
    for (size_t i = 0; i < servers->count; i++)
        await_listening(servers, i);
    servers_use_new_database(servers);
    return servers;
}

void server_kill(struct servers *servers, size_t index)
{
    ck_assert_int_gt(servers->pids[index], 0);
    kill(servers->pids[index], SIGKILL);
    waitpid(servers->pids[index], NULL, 0);
    servers->pids[index] = 0;
}

void server_revive(struct servers *servers, size_t index)
{
    spawn(servers, index);
    await_listening(servers, index);
}

void servers_free(struct servers *servers)
{
    for (size_t i = 0; i < servers->count; i++)
        if (servers->pids[i])
            server_kill(servers, i);
    shell_ok("rm -rf %s", servers->folder);
    g_strfreev(servers->urls);
    g_free(servers->folder);
    g_free(servers->options);
    g_free(servers->database);
    g_free(servers);
}

int64_t server_number(const struct servers *servers, size_t index, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *statement = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *quoted = g_shell_quote(statement);
    g_autofree char *reply =
        shell_output("curl -sS --fail-with-body --noproxy '*' --data-binary %s "
                     "'http://127.0.0.1:%u/?database=%s&insert_distributed_sync=1'",
                     quoted, servers->ports[index], servers->database);

    return g_ascii_strtoll(reply, NULL, 10);
}
