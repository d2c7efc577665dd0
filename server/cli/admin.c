#include "server/cli/command.h"

const struct command admin_commands[] = {
    {0},
};
