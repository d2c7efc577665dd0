#include "server/formats/extract.h"

#include <string.h>

static uint32_t find_number(const struct numbering *numbering, uint32_t key)
{
    ID_INDEX_FOR_EACH (row, &numbering->index, id_index_hash_number(key)) {
        if (g_array_index(numbering->keys, uint32_t, row) == key)
            return row;
    }
    return ID_INDEX_NONE;
}

static void add_number(struct numbering *numbering, uint32_t key)
{
    id_index_add(&numbering->index, id_index_hash_number(key), numbering->keys->len);
    g_array_append_val(numbering->keys, key);
}

struct extract *extract_new(struct call_tree *source)
{
    struct extract *extract = g_new0(struct extract, 1);

    extract->tree = call_tree_new_borrowing(source);
    extract->source = source;
    extract->nodes.keys = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    extract->frames.keys = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    extract->modules.keys = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    extract->path = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    add_number(&extract->nodes, ROOT_NODE);
    add_number(&extract->modules, NO_MODULE);
    return extract;
}

void extract_free(struct extract *extract)
{
    struct numbering *numberings[] = {&extract->nodes, &extract->frames, &extract->modules};

    for (size_t i = 0; i < G_N_ELEMENTS(numberings); i++) {
        g_array_unref(numberings[i]->keys);
        id_index_clear(&numberings[i]->index);
    }
    g_array_unref(extract->path);
    call_tree_unref(extract->tree);
    g_free(extract);
}

static uint32_t extract_module(struct extract *extract, uint32_t module)
{
    uint32_t copy = find_number(&extract->modules, module);

    if (copy != ID_INDEX_NONE)
        return copy;
    add_number(&extract->modules, module);
    return call_tree_append_module(extract->tree, &extract->source->modules[module]);
}

static uint32_t extract_frame(struct extract *extract, uint32_t number)
{
    uint32_t copy = find_number(&extract->frames, number);

    if (copy != ID_INDEX_NONE)
        return copy;

    struct frame frame = extract->source->frames[number];

    frame.module = extract_module(extract, frame.module);
    add_number(&extract->frames, number);
    return call_tree_append_frame(extract->tree, &frame);
}

uint32_t extract_node(struct extract *extract, uint32_t node)
{
    uint32_t copy = find_number(&extract->nodes, node);

    if (copy != ID_INDEX_NONE)
        return copy;
    g_array_set_size(extract->path, 0);
    while (copy == ID_INDEX_NONE) {
        g_array_append_val(extract->path, node);
        node = extract->source->nodes[node].parent;
        copy = find_number(&extract->nodes, node);
    }
    for (guint i = extract->path->len; i-- > 0;) {
        node = g_array_index(extract->path, uint32_t, i);
        add_number(&extract->nodes, node);
        copy = call_tree_append_node(extract->tree, copy,
                                     extract_frame(extract, extract->source->nodes[node].frame));
    }
    return copy;
}

struct string_table *string_table_new(void)
{
    struct string_table *table = g_new0(struct string_table, 1);

    table->strings = g_ptr_array_new();
    g_ptr_array_add(table->strings, "");
    return table;
}

uint32_t string_table_number(struct string_table *table, const char *text)
{
    if (!text || !*text)
        return 0;

    uint32_t hash = id_index_hash_text(text, 0);

    ID_INDEX_FOR_EACH (row, &table->index, hash) {
        if (strcmp(table->strings->pdata[row], text) == 0)
            return row;
    }
    id_index_add(&table->index, hash, table->strings->len);
    g_ptr_array_add(table->strings, (void *)text);
    return table->strings->len - 1;
}

void string_table_free(struct string_table *table)
{
    g_ptr_array_unref(table->strings);
    id_index_clear(&table->index);
    g_free(table);
}
