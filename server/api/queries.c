#include "server/api/api.h"

const struct operation query_operations[] = {
    {0},
};
