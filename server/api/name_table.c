#include "server/api/name_table.h"

void name_table_init(struct name_table *table, const struct call_tree *tree)
{
    *table =
        (struct name_table){tree, json_pack("[s]", "all"), g_new0(uint32_t, tree->frame_count + 1)};
}

json_t *name_table_index(struct name_table *table, uint32_t node)
{
    if (node == ROOT_NODE)
        return json_integer(0);

    uint32_t *index = &table->indexes[table->tree->nodes[node].frame];

    if (!*index) {
        *index = json_array_size(table->names);
        json_array_append_new(table->names,
                              json_string_nocheck(call_tree_frame_of(table->tree, node)->name));
    }
    return json_integer(*index);
}

json_t *name_table_finish(struct name_table *table)
{
    g_free(table->indexes);
    return table->names;
}
