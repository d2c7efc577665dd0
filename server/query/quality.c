#include "server/query/quality.h"

#include <string.h>

static int64_t *share_for(struct quality *quality, const char *outermost)
{
    if (strcmp(outermost, FRAME_INCOMPLETE) == 0 || strcmp(outermost, FRAME_NO_STACK) == 0)
        return &quality->incomplete;
    if (strcmp(outermost, FRAME_CUT) == 0)
        return &quality->cut;
    if (strcmp(outermost, FRAME_UNSAMPLED) == 0)
        return &quality->unsampled;
    return strcmp(outermost, FRAME_DROPPED) == 0 ? &quality->dropped : &quality->complete;
}

struct quality query_quality(const struct sum *sum)
{
    const struct call_tree *tree = sum->tree;
    g_autofree int64_t *totals = call_tree_totals(tree, sum->self);
    struct quality quality = {0};
    int64_t unresolved = 0;

    for (uint32_t node = 1; node < tree->node_count; node++) {
        if (tree->nodes[node].parent == ROOT_NODE)
            *share_for(&quality, call_tree_frame_of(tree, node)->name) += totals[node];
        if (sum->self[node] && call_tree_frame_of(tree, node)->unresolved)
            unresolved += sum->self[node];
    }
    quality.named = MAX(quality.complete + quality.incomplete + quality.cut - unresolved, 0);
    return quality;
}
