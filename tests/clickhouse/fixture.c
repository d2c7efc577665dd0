#include "tests/clickhouse/fixture.h"

#include <errno.h>

/* A test sends thousands of statements, each of which waits its turn on a busy machine. */
#define TIME_LIMIT_S 900

struct servers *shared_servers;

enum layout layout_of_program(void)
{
    const char *name = program_invocation_short_name;
    enum layout layout = g_str_has_suffix(name, "_shards") ? TWO_SHARDS : ONE_SERVER;

    if (g_str_has_suffix(name, "_current"))
        layout = CURRENT_ENGINE;
    if (g_str_has_suffix(name, "_current_cluster"))
        layout = CURRENT_ENGINE_CLUSTER;
    return layout;
}

static void start_servers(void)
{
    shared_servers = servers_start(layout_of_program());
}

static void stop_servers(void)
{
    servers_free(shared_servers);
}

static void use_new_database(void)
{
    servers_use_new_database(shared_servers);
}

void share_servers(TCase *tests)
{
    tcase_add_unchecked_fixture(tests, start_servers, stop_servers);
    tcase_add_checked_fixture(tests, use_new_database, NULL);
    tcase_set_timeout(tests, TIME_LIMIT_S);
}

struct store *open_shipping(const char *path)
{
    struct store_options options = {
        .path = path,
        .clickhouse = (const char *const *)shared_servers->urls,
        .clickhouse_cluster = shared_servers->cluster,
    };
    g_autoptr(GError) error = NULL;
    struct store *store = store_open(&options, &error);

    assert_ok(store, error);
    return store;
}
