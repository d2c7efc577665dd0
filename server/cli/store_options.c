#include "server/cli/store_options.h"

#include "server/profile/time_text.h"

#define DEFAULT_DATABASE "fieldprof.db"
/* Below these, a forgotten unit is far likelier than a wish. */
#define MIN_MEMORY_BUDGET ((size_t)16 << 20)
#define MIN_RETAINED_BYTES ((size_t)1 << 20)

const struct parameter store_options[] = {
    {"db", "FILE", "The database (default " DEFAULT_DATABASE ")"},
    {0},
};

const struct parameter serving_store_options[] = {
    {"memory", "SIZE", "The store's memory budget (default 512M)"},
    {"retain", "DURATION", "Remove profiles older than this, such as 90d (default: keep all)"},
    {"retain_size", "SIZE",
     "Remove the oldest profiles while they take more than this, symbols aside"},
    {0},
};

const struct parameter clickhouse_options[] = {
    {"clickhouse", "URL",
     "A ClickHouse server, as http://HOST:8123[/DATABASE]; once for each. The user and password "
     "come from FIELDPROF_CLICKHOUSE_USER and FIELDPROF_CLICKHOUSE_PASSWORD"},
    {"clickhouse_cluster", "NAME", "The cluster that several servers make up"},
    {0},
};

bool invocation_store_options(const struct invocation *invocation, struct store_options *options,
                              GError **error)
{
    const char *path = request_text(&invocation->given, "db");
    const char *age = request_text(&invocation->given, "retain");

    *options = (struct store_options){
        .path = path ? path : DEFAULT_DATABASE,
        .clickhouse = invocation_values(invocation, "clickhouse"),
        .clickhouse_cluster = request_text(&invocation->given, "clickhouse_cluster"),
    };
    if (options->clickhouse_cluster && !*options->clickhouse)
        return refuse(error, ERROR_BAD_INPUT,
                      "--clickhouse-cluster needs --clickhouse, once for each server");
    if (!request_size(&invocation->given, "memory", &options->memory_budget, error) ||
        !request_size(&invocation->given, "retain_size", &options->retain_bytes, error) ||
        (age && !duration_parse(age, &options->retain_ns, error)))
        return false;
    if (options->memory_budget && options->memory_budget < MIN_MEMORY_BUDGET)
        return refuse(error, ERROR_BAD_INPUT, "--memory is at least 16M");
    if (options->retain_bytes && options->retain_bytes < MIN_RETAINED_BYTES)
        return refuse(error, ERROR_BAD_INPUT, "--retain-size is at least 1M");
    return true;
}
