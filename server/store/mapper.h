/* One reader's own tree: the part of a resolver's that it has asked for, free of any lock. */
#ifndef FIELDPROF_STORE_MAPPER_H
#define FIELDPROF_STORE_MAPPER_H

#include "server/store/resolver_cache.h"

struct mapper {
    struct resolver_cache *cache;
    struct resolver *resolver;
    struct database *database;
    struct call_tree *tree;
    GArray *origins; /* as the resolver's, by the frames of this tree */
    /* From the resolver's numbers to this tree's; for frames, plus one. */
    struct id_map nodes;
    struct id_map frames;
    struct id_map modules;
    GArray *path;
    bool mirrors; /* the tree is a copy of the whole resolver's, and the maps are unused */
    bool can_retry;
    bool takes_turns; /* with other large readers */
    bool has_turn;
};

/* Borrows a resolver: see resolver_cache_lend(). */
struct mapper *mapper_new(struct resolver_cache *cache, enum grouping grouping, int64_t generation,
                          bool can_retry, struct database *database);
void mapper_free(struct mapper *mapper);

typedef struct mapper Mapper;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Mapper, mapper_free)

/* Says that about this many stacks will come. If they are many and the first, the tree becomes a
 * plain copy of the resolver's, which is far quicker to make but holds other stacks too. */
void mapper_expect(struct mapper *mapper, size_t stacks);

/* Where this many stacks might not all fit in memory, returns n above 1: mapping one in n of them
 * first, evenly, makes the tree a fair picture of them all. */
size_t mapper_sampling_stride(struct mapper *mapper, size_t stacks);

/* The nodes of stored stacks. The two arrays may be one. Returns how many came before memory ran
 * out; later ones may end in FRAME_OVER_BUDGET. */
size_t mapper_map(struct mapper *mapper, const uint32_t *stacks, uint32_t *nodes, size_t count);

#endif
