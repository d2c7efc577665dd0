#include "server/api/api.h"

const struct operation profile_operations[] = {
    {0},
};
