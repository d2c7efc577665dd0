#include "server/cli/command.h"

const struct command analysis_commands[] = {
    {0},
};
