#include "server/api/api.h"

const struct operation analysis_operations[] = {
    {0},
};
