#include "server/cli/store_options.h"

#define DEFAULT_DATABASE "fieldprof.db"

const struct parameter store_options[] = {
    {"db", "FILE", "The database (default " DEFAULT_DATABASE ")"},
    {0},
};

const struct parameter serving_store_options[] = {
    {"memory", "SIZE", "The store's memory budget (default 512M)"},
    {0},
};

bool invocation_store_options(const struct invocation *invocation, struct store_options *options,
                              GError **error)
{
    const char *path = request_text(&invocation->given, "db");

    *options = (struct store_options){.path = path ? path : DEFAULT_DATABASE};
    return invocation_size(invocation, "memory", &options->memory_budget, error);
}
