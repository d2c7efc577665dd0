#include "server/store/content.h"

#include "server/store/encoding.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum use {
    UNUSED,
    USED_AS_PREFIX,
    USED,
};

struct content_hash content_hash_of(const struct secret *secret, enum content_kind kind,
                                    const void *bytes, size_t size)
{
    XXH128_canonical_t full;
    struct content_hash hash;

    XXH128_canonicalFromHash(&full,
                             XXH3_128bits_withSecret(bytes, size, secret->bytes, SECRET_BYTES));
    memcpy(hash.bytes, full.digest, sizeof hash);
    hash.bytes[0] = (hash.bytes[0] & ~CONTENT_KIND_MASK) | kind;
    return hash;
}

static struct content_hash hash_module(const struct secret *secret, const struct module *module,
                                       GString *scratch)
{
    g_string_truncate(scratch, 0);
    put_text(scratch, module->name);
    put_text(scratch, module->build_id ?: "");
    put_number(scratch, module->file_offsets);
    return content_hash_of(secret, CONTENT_MODULE, scratch->str, scratch->len);
}

static struct content_hash hash_frame(const struct secret *secret, const struct frame *frame,
                                      struct content_hash module, GString *scratch)
{
    struct {
        uint64_t offset;
        struct content_hash module;
        uint32_t line;
    } head = {GUINT64_TO_LE(frame->offset), module, GUINT32_TO_LE(frame->name ? frame->line : 0)};

    if (!frame->name)
        return content_hash_of(secret, CONTENT_FRAME, &head, sizeof head);
    g_string_truncate(scratch, 0);
    g_string_append_len(scratch, (const char *)&head, sizeof head);
    put_text(scratch, frame->name);
    put_text(scratch, frame->file ?: "");
    return content_hash_of(secret, CONTENT_FRAME, scratch->str, scratch->len);
}

size_t segment_frames(const struct profile_content *content, uint32_t segment,
                      uint32_t frames[static SEGMENT_FRAMES])
{
    const struct node *nodes = content->profile->tree->nodes;
    uint32_t anchor = content->segments[content->segments[segment].parent].node;
    uint32_t inner_first[SEGMENT_FRAMES];
    size_t count = 0;

    for (uint32_t node = content->segments[segment].node; node != anchor; node = nodes[node].parent)
        inner_first[count++] = nodes[node].frame;
    for (size_t i = 0; i < count; i++)
        frames[i] = inner_first[count - 1 - i];
    return count;
}

static struct content_hash hash_segment(const struct profile_content *content, uint32_t segment,
                                        const struct secret *secret)
{
    uint32_t frames[SEGMENT_FRAMES];
    size_t count = segment_frames(content, segment, frames);
    struct content_hash parts[1 + SEGMENT_FRAMES];

    parts[0] = content->segments[content->segments[segment].parent].hash;
    for (size_t i = 0; i < count; i++)
        parts[1 + i] = content->frames[frames[i]];
    return content_hash_of(secret, CONTENT_STACK, parts, (1 + count) * sizeof *parts);
}

/* For each node, the nearest ancestor whose depth is a multiple of SEGMENT_FRAMES. */
static uint32_t *find_anchors(const struct call_tree *tree)
{
    uint32_t *anchors = g_new(uint32_t, tree->node_count);
    g_autofree uint8_t *places = g_new(uint8_t, tree->node_count);

    anchors[ROOT_NODE] = ROOT_NODE;
    places[ROOT_NODE] = 0;
    for (uint32_t node = 1; node < tree->node_count; node++) {
        uint32_t parent = tree->nodes[node].parent;

        anchors[node] = places[parent] == 0 ? parent : anchors[parent];
        places[node] = (places[parent] + 1) % SEGMENT_FRAMES;
    }
    return anchors;
}

/* Returns how many nodes it newly marked. */
static uint32_t mark_used(uint8_t *uses, const uint32_t *anchors, uint32_t node)
{
    uint32_t marked = uses[node] == UNUSED;

    uses[node] = USED;
    for (node = anchors[node]; uses[node] == UNUSED; node = anchors[node], marked++)
        uses[node] = USED_AS_PREFIX;
    return marked;
}

static void find_segments(struct profile_content *content, const struct secret *secret)
{
    const struct profile *profile = content->profile;
    uint32_t node_count = profile->tree->node_count;
    g_autofree uint32_t *anchors = find_anchors(profile->tree);
    g_autofree uint8_t *uses = g_new0(uint8_t, node_count);
    uint32_t count = mark_used(uses, anchors, ROOT_NODE);

    for (guint i = 0; i < profile->lanes->len; i++) {
        const struct lane *lane = profile->lanes->pdata[i];

        for (size_t row = 0; row < lane->count; row++)
            count += mark_used(uses, anchors, lane->nodes[row]);
    }
    for (guint i = 0; i < profile->markers->len; i++) {
        uint32_t node = g_array_index(profile->markers, struct marker, i).node;

        count += node == NO_NODE ? 0 : mark_used(uses, anchors, node);
    }
    content->segments = g_new0(struct segment, count);
    content->segment_of = g_new0(uint32_t, node_count);
    content->segment_count = 1;
    for (uint32_t node = 1; node < node_count; node++) {
        if (uses[node] == UNUSED)
            continue;

        uint32_t index = content->segment_of[node] = content->segment_count++;
        struct segment *segment = &content->segments[index];

        segment->node = node;
        segment->parent = content->segment_of[anchors[node]];
        segment->used = uses[node] == USED;
        segment->hash = hash_segment(content, index, secret);
    }
}

void profile_content_init(struct profile_content *content, const struct profile *profile,
                          const struct secret *secret)
{
    const struct call_tree *tree = profile->tree;
    g_autoptr(GString) scratch = g_string_new(NULL);

    content->profile = profile;
    content->modules = g_new(struct content_hash, tree->module_count);
    content->frames = g_new(struct content_hash, tree->frame_count);
    for (uint32_t i = 0; i < tree->module_count; i++)
        content->modules[i] = hash_module(secret, &tree->modules[i], scratch);
    for (uint32_t i = 0; i < tree->frame_count; i++)
        content->frames[i] =
            hash_frame(secret, &tree->frames[i], content->modules[tree->frames[i].module], scratch);
    find_segments(content, secret);
}

void profile_content_clear(struct profile_content *content)
{
    g_free(content->modules);
    g_free(content->frames);
    g_free(content->segments);
    g_free(content->segment_of);
}
