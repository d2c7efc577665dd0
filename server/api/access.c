#include "server/api/api.h"

const struct operation access_operations[] = {
    {0},
};
