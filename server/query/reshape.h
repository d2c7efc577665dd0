/* Hides, focuses, regroups and inverts a summed tree. */
#ifndef FIELDPROF_QUERY_RESHAPE_H
#define FIELDPROF_QUERY_RESHAPE_H

#include "server/query/sum.h"

/* Where the time goes when all the functions of its stack are hidden. */
#define FRAME_HIDDEN "[hidden]"

/* The grouping that the sum must start from. */
enum grouping reshaping_grouping(const struct reshaping *reshaping);

/* Replaces the sum's tree and values. */
bool reshape(struct sum *sum, const struct reshaping *reshaping, GError **error);

#endif
