/* Copies the stacks that a writer needs out of a larger tree, in time that goes by their size. */
#ifndef FIELDPROF_FORMATS_EXTRACT_H
#define FIELDPROF_FORMATS_EXTRACT_H

#include "server/profile/call_tree.h"

/* Numbers things in order of their first use. */
struct numbering {
    GArray *keys; /* uint32_t */
    struct id_index index;
};

struct extract {
    struct call_tree *tree; /* what was asked for so far, and nothing else */

    /* Private. */
    const struct call_tree *source;
    struct numbering nodes, frames, modules;
    GArray *path;
};

struct extract *extract_new(struct call_tree *source);
void extract_free(struct extract *extract);

typedef struct extract Extract;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Extract, extract_free)

/* The copy of one of the source's nodes. */
uint32_t extract_node(struct extract *extract, uint32_t node);

/* Strings, numbered from 0 in order of their first use. It keeps pointers, not copies. */
struct string_table {
    GPtrArray *strings;
    struct id_index index;
};

/* Starts with "". NULL stands for that too. */
struct string_table *string_table_new(void);
uint32_t string_table_number(struct string_table *table, const char *text);
void string_table_free(struct string_table *table);

typedef struct string_table StringTable;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StringTable, string_table_free)

#endif
