#include "server/cli/command.h"

const struct command manual_commands[] = {
    {0},
};
