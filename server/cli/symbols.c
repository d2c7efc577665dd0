#include "server/cli/service.h"

const struct command symbol_commands[] = {
    {0},
};

const struct parameter symbol_service_options[] = {
    {0},
};

const struct service symbol_service = {0};
