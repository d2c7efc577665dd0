#include "server/api/api.h"

const struct operation format_operations[] = {
    {0},
};
