#include "server/cli/command.h"

const struct command sql_commands[] = {
    {0},
};
