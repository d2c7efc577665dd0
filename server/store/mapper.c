#include "server/store/mapper.h"

/* Few enough that a cold query holds the resolver's lock for milliseconds at a time. */
#define STACKS_PER_LOCK 2048
/* Picking out a stack takes about as long as copying and passing over this many nodes. */
#define NODES_PER_STACK 16
/* A deep stack that shares little with the others. */
#define BYTES_PER_NEW_STACK 1024

struct mapper *mapper_new(struct resolver_cache *cache, enum grouping grouping, int64_t generation,
                          bool can_retry, struct database *database)
{
    struct mapper *mapper = g_new0(struct mapper, 1);

    mapper->cache = cache;
    mapper->resolver = resolver_cache_lend(cache, grouping, generation, can_retry);
    mapper->can_retry = can_retry;
    mapper->database = database;
    mapper->tree = call_tree_new_borrowing(mapper->resolver->tree);
    mapper->origins = g_array_new(FALSE, FALSE, sizeof(int64_t));
    mapper->path = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    return mapper;
}

void mapper_free(struct mapper *mapper)
{
    if (!mapper)
        return;
    call_tree_unref(mapper->tree);
    g_array_unref(mapper->origins);
    g_array_unref(mapper->path);
    id_map_clear(&mapper->nodes);
    id_map_clear(&mapper->frames);
    id_map_clear(&mapper->modules);
    resolver_cache_take_back(mapper->cache, mapper->resolver);
    if (mapper->has_turn)
        resolver_cache_end_turn(mapper->cache);
    g_free(mapper);
}

static uint32_t copy_frame(struct mapper *mapper, uint32_t index)
{
    const struct resolver *resolver = mapper->resolver;
    struct frame frame = resolver->tree->frames[index];

    if (frame.module != NO_MODULE)
        frame.module = id_map_get(&mapper->modules, frame.module)
                           ?: id_map_set(&mapper->modules, frame.module,
                                         call_tree_append_module(
                                             mapper->tree, &resolver->tree->modules[frame.module]));
    g_array_append_val(mapper->origins, g_array_index(resolver->origins, int64_t, index));
    return id_map_set(&mapper->frames, index, call_tree_append_frame(mapper->tree, &frame) + 1);
}

/* Copies a node and those of its ancestors that are still missing. */
static uint32_t copy_path(struct mapper *mapper, uint32_t node)
{
    const struct node *nodes = mapper->resolver->tree->nodes;
    GArray *path = mapper->path;
    uint32_t copy = ROOT_NODE;
    guint depth = 0;

    for (; node != ROOT_NODE && !(copy = id_map_get(&mapper->nodes, node));
         node = nodes[node].parent) {
        if (depth == path->len)
            g_array_set_size(path, 2 * depth + 1);
        g_array_index(path, uint32_t, depth++) = node;
    }
    while (depth > 0) {
        node = g_array_index(path, uint32_t, --depth);

        uint32_t frame =
            id_map_get(&mapper->frames, nodes[node].frame) ?: copy_frame(mapper, nodes[node].frame);

        copy =
            id_map_set(&mapper->nodes, node, call_tree_append_node(mapper->tree, copy, frame - 1));
    }
    return copy;
}

void mapper_expect(struct mapper *mapper, size_t stacks)
{
    pthread_mutex_lock(&mapper->resolver->lock);
    if (mapper->tree->node_count == 1)
        mapper->mirrors |= stacks > mapper->resolver->tree->node_count / NODES_PER_STACK;
    pthread_mutex_unlock(&mapper->resolver->lock);
}

size_t mapper_sampling_stride(struct mapper *mapper, size_t stacks)
{
    struct resolver *resolver = mapper->resolver;

    pthread_mutex_lock(&resolver->lock);

    bool in_doubt = resolver->outgrown || resolver->tree->node_count == 1;
    size_t fitting = resolver_room(resolver) / BYTES_PER_NEW_STACK + 1;

    pthread_mutex_unlock(&resolver->lock);
    return in_doubt ? stacks / fitting : 1;
}

/* Takes the resolver's lock, after a turn if this tree needs one. */
static void start_growing(struct mapper *mapper)
{
    struct resolver *resolver = mapper->resolver;

    pthread_mutex_lock(&resolver->lock);
    if (!mapper->takes_turns || mapper->has_turn ||
        !resolver_cache_is_large(mapper->cache, resolver,
                                 reader_bytes(mapper->mirrors ? resolver->tree : mapper->tree)))
        return;
    pthread_mutex_unlock(&resolver->lock);
    resolver_cache_take_turn(mapper->cache);
    mapper->has_turn = true;
    pthread_mutex_lock(&resolver->lock);
}

static void mirror_growth(struct mapper *mapper)
{
    const GArray *origins = mapper->resolver->origins;

    call_tree_mirror(mapper->tree, mapper->resolver->tree);
    if (mapper->origins->len < origins->len)
        g_array_append_vals(mapper->origins, &g_array_index(origins, int64_t, mapper->origins->len),
                            origins->len - mapper->origins->len);
}

size_t mapper_map(struct mapper *mapper, const uint32_t *stacks, uint32_t *nodes, size_t count)
{
    struct resolver *resolver = mapper->resolver;
    size_t named = count;

    for (size_t first = 0; first < count; first += STACKS_PER_LOCK) {
        size_t end = MIN(first + STACKS_PER_LOCK, count);

        start_growing(mapper);
        /* Two loops, so that the cache misses within each overlap. */
        for (size_t i = first; i < end; i++) {
            uint32_t node = id_map_get(&resolver->stacks, stacks[i]);

            nodes[i] = node ?: resolver_load(resolver, mapper->database, stacks[i]);
            if (!node && resolver->full)
                named = MIN(named, i);
        }
        if (mapper->mirrors)
            mirror_growth(mapper);
        for (size_t i = first; !mapper->mirrors && i < end; i++)
            nodes[i] = id_map_get(&mapper->nodes, nodes[i]) ?: copy_path(mapper, nodes[i]);
        pthread_mutex_unlock(&resolver->lock);
    }
    if (named < count && !mapper->can_retry)
        resolver_cache_note_overflow(mapper->cache);
    return named;
}
