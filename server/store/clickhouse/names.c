/* Fills a resolver from the atlas, where SQLite's is filled from the file. Symbols name the frames
 * here, as they are read, so nothing in ClickHouse changes when better ones come. */
#include "server/store/clickhouse/instance.h"

#include "server/store/clickhouse/records.h"
#include "server/store/symbol_cache.h"
#include "server/symbols/table.h"

struct naming {
    struct inquiry *inquiry;
    struct atlas *atlas;
    struct resolver *resolver;
    GArray *segments; /* uint32_t: the entries that the resolver lacks, parents first */
    GArray *frames;   /* uint32_t: the frames that it lacks */
    struct id_map listed_segments;
    struct id_map listed_frames;
};

static const struct atlas_frame *frame_at(const struct atlas *atlas, uint32_t number)
{
    return &g_array_index(atlas->frames, struct atlas_frame, number);
}

static const uint32_t *path_of(const struct atlas *atlas, const struct atlas_entry *segment)
{
    return &g_array_index(atlas->paths, uint32_t, segment->first);
}

static void list_frames(struct naming *naming, const struct atlas_entry *segment)
{
    if (!segment->count)
        session_damaged(&naming->inquiry->session, "a stack has no frames");
    for (uint32_t i = 0; i < segment->count; i++) {
        uint32_t frame = path_of(naming->atlas, segment)[i];

        if (!id_map_get(&naming->resolver->frames, frame) &&
            !id_map_get(&naming->listed_frames, frame)) {
            id_map_set(&naming->listed_frames, frame, true);
            g_array_append_val(naming->frames, frame);
        }
    }
}

static void list_stack(struct naming *naming, uint32_t number)
{
    guint first = naming->segments->len;

    for (; number && !id_map_get(&naming->resolver->stacks, number) &&
           !id_map_get(&naming->listed_segments, number);
         number = atlas_entry(naming->atlas, number)->parent) {
        id_map_set(&naming->listed_segments, number, true);
        g_array_append_val(naming->segments, number);
        list_frames(naming, atlas_entry(naming->atlas, number));
    }

    uint32_t *listed = (uint32_t *)naming->segments->data;

    for (guint end = naming->segments->len; first + 1 < end; first++, end--) {
        uint32_t inner = listed[first];

        listed[first] = listed[end - 1];
        listed[end - 1] = inner;
    }
}

static const char *digest_of(struct inquiry *inquiry, const char *build_id)
{
    if (!inquiry->digests) {
        g_auto(Rows) rows = rows_over(&inquiry->session, g_bytes_ref(inquiry->symbols));

        inquiry->digests = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
        while (rows_next(&rows)) {
            char *key = take_string_copy(&rows.cursor);

            g_hash_table_insert(inquiry->digests, key, take_string_copy(&rows.cursor));
        }
    }
    return g_hash_table_lookup(inquiry->digests, build_id ?: "");
}

/* NULL where the build id has no symbols. Lasts until the next call. */
static struct symbol_table *find_table(struct naming *naming, const char *build_id)
{
    struct session *session = &naming->inquiry->session;
    const char *digest = digest_of(naming->inquiry, build_id);
    struct symbol_table *table =
        digest ? g_hash_table_lookup(naming->atlas->symbol_tables, digest) : NULL;

    if (table || !digest)
        return table;
    symbol_cache_trim(naming->atlas->symbol_tables, naming->atlas->max_bytes / 8);

    g_autoptr(GBytes) bytes = symbols_get(session, digest);

    table = session->failure ? NULL : symbol_table_open(bytes, &session->failure);
    if (table)
        g_hash_table_insert(naming->atlas->symbol_tables, g_strdup(digest), table);
    return table;
}

static uint32_t named_function(struct resolver *resolver, const struct module *module,
                               const struct source_frame *source)
{
    g_autofree char *name = g_utf8_make_valid(source->function, -1);
    g_autofree char *file = source->file ? g_utf8_make_valid(source->file, -1) : NULL;

    return resolver_named_function(
        resolver, module->name, &(struct frame){.name = name, .file = file, .line = source->line},
        0);
}

static void add_chain(struct naming *naming, uint32_t number)
{
    struct resolver *resolver = naming->resolver;
    const struct atlas_frame *frame = frame_at(naming->atlas, number);
    struct module module = {
        .name = atlas_text(naming->atlas, frame->texts[TEXT_MODULE]) ?: "",
        .build_id = atlas_text(naming->atlas, frame->texts[TEXT_BUILD_ID]) ?: "",
    };
    struct source_frame sources[MAX_INLINE_DEPTH];
    uint32_t chain[1 + MAX_INLINE_DEPTH];

    sources[0] =
        (struct source_frame){atlas_text(naming->atlas, frame->texts[TEXT_FUNCTION]),
                              atlas_text(naming->atlas, frame->texts[TEXT_FILE]), frame->line};
    chain[0] = sources[0].function != NULL;

    struct symbol_table *table = chain[0] ? NULL : find_table(naming, module.build_id);

    if (naming->inquiry->session.failure)
        return;
    if (table)
        chain[0] = symbol_table_lookup(table, frame->offset, frame->file_offsets, sources);
    for (uint32_t i = 0; i < chain[0]; i++)
        chain[1 + i] = named_function(resolver, &module, &sources[i]);
    if (!chain[0])
        chain[++chain[0]] = resolver_unresolved_function(
            resolver, 0, *module.name ? call_tree_module(resolver->tree, &module) : NO_MODULE,
            frame->offset);
    id_map_set(&resolver->frames, number, resolver->chains->len);
    g_array_append_vals(resolver->chains, chain, 1 + chain[0]);
}

static void add_segment(struct naming *naming, uint32_t number)
{
    struct resolver *resolver = naming->resolver;
    const struct atlas_entry *segment = atlas_entry(naming->atlas, number);
    uint32_t node = id_map_get(&resolver->stacks, segment->parent);

    for (uint32_t i = 0; i < segment->count; i++)
        node = resolver_descend(resolver, node,
                                id_map_get(&resolver->frames, path_of(naming->atlas, segment)[i]));
    id_map_set(&resolver->stacks, number, node);
}

static int compare_build_ids(const void *left, const void *right, void *atlas)
{
    uint32_t a = frame_at(atlas, *(const uint32_t *)left)->texts[TEXT_BUILD_ID];
    uint32_t b = frame_at(atlas, *(const uint32_t *)right)->texts[TEXT_BUILD_ID];

    return (a > b) - (a < b);
}

static void resolve(struct inquiry *inquiry, struct resolver *resolver, const uint32_t *numbers,
                    size_t count)
{
    g_autoptr(GArray) segments = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    struct naming naming = {inquiry, inquiry->atlas, resolver, segments, frames};

    for (size_t i = 0; i < count; i++) {
        if (!numbers[i])
            session_damaged(&inquiry->session, "a sample has no stack");
        list_stack(&naming, numbers[i]);
    }
    /* Each symbol table is then needed only once. */
    g_array_sort_with_data(frames, compare_build_ids, inquiry->atlas);
    for (guint i = 0; i < frames->len && !inquiry->session.failure; i++)
        add_chain(&naming, g_array_index(frames, uint32_t, i));
    for (guint i = 0; i < segments->len && !inquiry->session.failure; i++)
        add_segment(&naming, g_array_index(segments, uint32_t, i));
    id_map_clear(&naming.listed_segments);
    id_map_clear(&naming.listed_frames);
}

void inquiry_map(struct inquiry *inquiry, enum grouping grouping, const struct content_hash *stacks,
                 uint32_t *nodes, size_t count)
{
    struct atlas *atlas = inquiry->atlas;

    if (inquiry->session.failure)
        return;
    inquiry_tree(inquiry, grouping);

    struct mapper *mapper = inquiry->mappers[grouping];

    pthread_mutex_lock(&atlas->lock);
    atlas_number_all(atlas, stacks, nodes, count);
    atlas_fetch(atlas, &inquiry->session);
    pthread_mutex_lock(&mapper->resolver->lock);
    if (!inquiry->session.failure)
        resolve(inquiry, mapper->resolver, nodes, count);
    pthread_mutex_unlock(&mapper->resolver->lock);
    pthread_mutex_unlock(&atlas->lock);
    if (!inquiry->session.failure)
        mapper_map(mapper, nodes, nodes, count);
}
