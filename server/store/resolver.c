#include "server/store/resolver.h"

#include "server/store/encoding.h"
#include "server/store/stack_row.h"

#include <inttypes.h>

/* What a query takes for its copy of the tree, and for its sums and their order. */
#define READER_BYTES_PER_NODE 36
#define READER_BYTES_PER_FRAME 96
/* This share of the memory is kept for the nodes of FRAME_OVER_BUDGET. */
#define RESERVE_DIVISOR 16

struct resolver *resolver_new(enum grouping grouping, int64_t generation, size_t max_bytes)
{
    struct resolver *resolver = g_new0(struct resolver, 1);

    resolver->grouping = grouping;
    resolver->generation = generation;
    resolver->max_bytes = max_bytes;
    pthread_mutex_init(&resolver->lock, NULL);
    resolver->tree = call_tree_new();
    resolver->origins = g_array_new(FALSE, FALSE, sizeof(int64_t));
    resolver->path = g_array_new(FALSE, FALSE, sizeof(struct stack_row));
    /* Place 0 is the chain of no frames. */
    resolver->chains = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(uint32_t)), 1);
    return resolver;
}

void resolver_free(struct resolver *resolver)
{
    pthread_mutex_destroy(&resolver->lock);
    call_tree_unref(resolver->tree);
    g_array_unref(resolver->origins);
    g_array_unref(resolver->chains);
    g_array_unref(resolver->path);
    id_map_clear(&resolver->stacks);
    id_map_clear(&resolver->frames);
    id_map_clear(&resolver->modules);
    id_map_clear(&resolver->names);
    g_free(resolver);
}

size_t resolver_bytes(const struct resolver *resolver)
{
    const struct call_tree *tree = resolver->tree;

    return tree->node_count * sizeof *tree->nodes + id_index_bytes(&tree->node_index) +
           tree->frame_count * (sizeof *tree->frames + sizeof(int64_t)) +
           id_index_bytes(&tree->frame_index) + resolver->text_bytes +
           resolver->chains->len * sizeof(uint32_t) + resolver->stacks.bytes +
           resolver->frames.bytes + resolver->names.bytes;
}

size_t reader_bytes(const struct call_tree *tree)
{
    return (size_t)tree->node_count * READER_BYTES_PER_NODE +
           (size_t)tree->frame_count * READER_BYTES_PER_FRAME;
}

static size_t room_below(const struct resolver *resolver, size_t limit)
{
    return limit - MIN(limit, resolver_bytes(resolver) + reader_bytes(resolver->tree));
}

size_t resolver_room(const struct resolver *resolver)
{
    return room_below(resolver, resolver->max_bytes - resolver->max_bytes / RESERVE_DIVISOR);
}

static uint32_t add_function(struct resolver *resolver, const struct frame *frame, int64_t origin)
{
    uint32_t index = call_tree_frame(resolver->tree, frame);

    if (index == resolver->origins->len) {
        g_array_append_val(resolver->origins, origin);
        resolver->text_bytes += strlen(frame->name) + (frame->file ? strlen(frame->file) : 0);
    }
    return index;
}

static uint32_t load_module(struct resolver *resolver, struct database *database, uint32_t row)
{
    uint32_t module = id_map_get(&resolver->modules, row);

    if (module || !row)
        return module;

    sqlite3_stmt *stored = database_query(
        database, "SELECT name, build_id FROM modules WHERE id = ?", SQL_INTEGER(row));

    if (!database_require(database, stored, "a module is missing"))
        return NO_MODULE;
    return id_map_set(
        &resolver->modules, row,
        call_tree_module(resolver->tree, &(struct module){.name = column_text(stored, 0),
                                                          .build_id = column_text(stored, 1)}));
}

static char *load_name(struct database *database, uint32_t row)
{
    sqlite3_stmt *stored =
        database_query(database, "SELECT text FROM names WHERE id = ?", SQL_INTEGER(row));

    return database_require(database, stored, "a name is missing")
               ? g_strdup(column_text(stored, 0))
               : NULL;
}

/* The view frame_texts spells these names in the same way. */
uint32_t resolver_unresolved_function(struct resolver *resolver, uint32_t frame_row,
                                      uint32_t module, uint64_t offset)
{
    g_autofree char *name = g_strdup_printf("%s%s0x%" PRIx64, resolver->tree->modules[module].name,
                                            module ? "+" : "", offset);
    struct frame frame = {.name = name, .unresolved = true};

    if (resolver->grouping != GROUP_BY_NAME) {
        frame.module = module;
        frame.offset = offset;
    }
    return add_function(resolver, &frame, -(int64_t)frame_row);
}

uint32_t resolver_named_function(struct resolver *resolver, const char *module_name,
                                 const struct frame *source, int64_t origin)
{
    struct frame frame = {.name = source->name};

    if (resolver->grouping != GROUP_BY_NAME) {
        frame.file = source->file;
        frame.line = resolver->grouping == GROUP_BY_LINE ? source->line : 0;
        /* Without the build id, a function is the same one in every build. */
        frame.module = call_tree_module(resolver->tree, &(struct module){.name = module_name});
    }
    return add_function(resolver, &frame, origin);
}

static uint32_t named_function(struct resolver *resolver, struct database *database,
                               uint32_t module, struct cursor *sources)
{
    uint32_t name_row = take_number(sources);
    uint32_t file_row = take_number(sources);
    uint32_t line = take_number(sources);
    uint32_t known = id_map_get(&resolver->names, name_row);

    if (known)
        return known - 1;

    bool by_name = resolver->grouping == GROUP_BY_NAME;
    g_autofree char *name = load_name(database, name_row);
    g_autofree char *file = file_row && !by_name ? load_name(database, file_row) : NULL;

    if (database->failure)
        return 0;

    uint32_t function = resolver_named_function(
        resolver, resolver->tree->modules[module].name,
        &(struct frame){.name = name, .file = file, .line = line}, name_row);

    if (by_name)
        id_map_set(&resolver->names, name_row, function + 1);
    return function;
}

uint32_t resolver_descend(struct resolver *resolver, uint32_t node, uint32_t place)
{
    const uint32_t *chain = &g_array_index(resolver->chains, uint32_t, place);

    for (uint32_t depth = 1; depth <= chain[0]; depth++)
        node = call_tree_child(resolver->tree, node, chain[depth]);
    return node;
}

/* The place in `chains` of a stored frame's functions. */
static uint32_t load_chain(struct resolver *resolver, struct database *database, uint32_t row)
{
    sqlite3_stmt *stored = database_query(
        database, "SELECT module, offset, sources FROM frames WHERE id = ?", SQL_INTEGER(row));

    if (!database_require(database, stored, "a frame is missing"))
        return 0;

    uint32_t place = resolver->chains->len;
    uint32_t module = load_module(resolver, database, sqlite3_column_int64(stored, 0));
    struct cursor sources = cursor_over(column_blob(stored, 2));

    g_array_set_size(resolver->chains, place + 1);
    do {
        uint32_t function = sources.at < sources.end
                                ? named_function(resolver, database, module, &sources)
                                : resolver_unresolved_function(resolver, row, module,
                                                               sqlite3_column_int64(stored, 1));

        g_array_append_val(resolver->chains, function);
    } while (sources.at < sources.end);
    g_array_index(resolver->chains, uint32_t, place) = resolver->chains->len - place - 1;
    return database->failure ? 0 : id_map_set(&resolver->frames, row, place);
}

static uint32_t add_segment(struct resolver *resolver, struct database *database, uint32_t node,
                            const struct stack_row *segment)
{
    for (uint32_t i = 0; i < segment->count; i++) {
        uint32_t place = id_map_get(&resolver->frames, segment->frames[i])
                             ?: load_chain(resolver, database, segment->frames[i]);

        node = resolver_descend(resolver, node, place);
    }
    return database->failure ? ROOT_NODE : id_map_set(&resolver->stacks, segment->id, node);
}

/* Moves `*node` along as much of the segment as the tree has. Returns whether that was all. */
static bool follow_segment(const struct resolver *resolver, uint32_t *node,
                           const struct stack_row *segment)
{
    for (uint32_t i = 0; i < segment->count; i++) {
        const uint32_t *chain = &g_array_index(resolver->chains, uint32_t,
                                               id_map_get(&resolver->frames, segment->frames[i]));

        for (uint32_t depth = 1; depth <= chain[0]; depth++) {
            uint32_t child = call_tree_find_child(resolver->tree, *node, chain[depth]);

            if (child == NO_NODE)
                return false;
            *node = child;
        }
        if (!chain[0])
            return false;
    }
    return true;
}

/* Once even the reserve is spent, the nearest caller that has such a child lends it. */
static uint32_t over_budget_child(struct resolver *resolver, uint32_t node)
{
    struct call_tree *tree = resolver->tree;
    uint32_t frame = add_function(resolver, &(struct frame){.name = FRAME_OVER_BUDGET}, 0);

    while (node != ROOT_NODE && !room_below(resolver, resolver->max_bytes) &&
           call_tree_find_child(tree, node, frame) == NO_NODE)
        node = tree->nodes[node].parent;
    return call_tree_child(tree, node, frame);
}

uint32_t resolver_load(struct resolver *resolver, struct database *database, uint32_t stack)
{
    GArray *path = resolver->path;
    uint32_t node = stack_rows_unknown(database, stack, &resolver->stacks, path);

    resolver->full = resolver->full || resolver_room(resolver) == 0;
    for (guint i = path->len; i > 0; i--) {
        const struct stack_row *segment = &g_array_index(path, struct stack_row, i - 1);

        if (!resolver->full)
            node = add_segment(resolver, database, node, segment);
        else if (!follow_segment(resolver, &node, segment))
            return over_budget_child(resolver, node);
        else if (room_below(resolver, resolver->max_bytes))
            id_map_set(&resolver->stacks, segment->id, node);
    }
    return node;
}
