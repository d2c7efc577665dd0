/* Turns stored stacks, which are addresses, into a tree of functions, and remembers that tree from
 * query to query. Names are only this layer, so late symbols leave the rollups as they are. */
#ifndef FIELDPROF_STORE_RESOLVER_H
#define FIELDPROF_STORE_RESOLVER_H

#include "server/store/database.h"
#include "server/store/id_map.h"
#include "server/store/store.h"

#include <pthread.h>

/* Stands for the rest of a stack that a query met after the memory for stacks ran out. */
#define FRAME_OVER_BUDGET "[more stacks than --memory holds]"

struct resolver {
    enum grouping grouping;
    int64_t generation;
    size_t max_bytes; /* for itself and one reader */
    bool outgrown;    /* one before it filled up */
    size_t readers;   /* under its cache's lock */

    pthread_mutex_t lock; /* guards the rest */
    struct call_tree *tree;
    GArray *origins;      /* int64_t by frame: its row in names, or minus its row in frames */
    struct id_map stacks; /* to nodes */
    struct id_map frames; /* to places in chains */
    struct id_map modules;
    struct id_map names; /* to frames plus one, where frames have only a name */
    GArray *chains;      /* uint32_t: a count, then that many of the tree's frames */
    GArray *path;        /* scratch */
    size_t text_bytes;
    bool full; /* it learns no more stacks */
};

struct resolver *resolver_new(enum grouping grouping, int64_t generation, size_t max_bytes);
void resolver_free(struct resolver *resolver);

/* The memory that it takes, and how much more it may. Each needs the lock. */
size_t resolver_bytes(const struct resolver *resolver);
size_t resolver_room(const struct resolver *resolver);

/* About what a query of this tree takes. */
size_t reader_bytes(const struct call_tree *tree);

/* The node of a stack that `stacks` lacks. The database's snapshot must be of the resolver's
 * generation. Needs the lock. */
uint32_t resolver_load(struct resolver *resolver, struct database *database, uint32_t stack);

/* For those who fill `chains` from elsewhere than a file. Each needs the lock. The first two give
 * a frame of the tree; the last follows the chain at this place down from a node. */
uint32_t resolver_named_function(struct resolver *resolver, const char *module_name,
                                 const struct frame *source, int64_t origin);
uint32_t resolver_unresolved_function(struct resolver *resolver, uint32_t frame_row,
                                      uint32_t module, uint64_t offset);
uint32_t resolver_descend(struct resolver *resolver, uint32_t node, uint32_t place);

#endif
