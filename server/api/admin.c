#include "server/api/api.h"

const struct operation admin_operations[] = {
    {0},
};
