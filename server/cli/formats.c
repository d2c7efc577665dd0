#include "server/cli/command.h"

const struct command format_commands[] = {
    {0},
};
