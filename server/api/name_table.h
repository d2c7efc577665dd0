/* The `names` of a reply whose nodes refer to their frames by index. */
#ifndef FIELDPROF_API_NAME_TABLE_H
#define FIELDPROF_API_NAME_TABLE_H

#include "server/profile/call_tree.h"

#include <jansson.h>

struct name_table {
    const struct call_tree *tree;
    json_t *names; /* starts with the root's, "all" */
    uint32_t *indexes;
};

void name_table_init(struct name_table *table, const struct call_tree *tree);

/* The index of a node's name, as a new reference. */
json_t *name_table_index(struct name_table *table, uint32_t node);

/* Ends the table, and returns its names. */
json_t *name_table_finish(struct name_table *table);

#endif
