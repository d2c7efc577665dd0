#include "server/api/api.h"

const struct operation symbol_operations[] = {
    {0},
};
