#include "server/formats/text.h"
#include "server/formats/writers.h"

/* The format has no escapes, so what would part frames or lines is replaced. */
static char *folded_name(const char *name)
{
    char *copy = g_strdup(name);

    for (char *at = copy; *at; at++)
        *at = *at == ';' ? ':' : g_ascii_iscntrl(*at) ? ' ' : *at;
    return copy;
}

static void write_stack(GString *out, const struct call_tree *tree, const GArray *frames,
                        GPtrArray *names)
{
    for (guint depth = 0; depth < frames->len; depth++) {
        uint32_t frame = g_array_index(frames, uint32_t, depth);
        const char *name = names->pdata[frame];

        if (!name)
            name = names->pdata[frame] = folded_name(tree->frames[frame].name);
        if (depth > 0)
            g_string_append_c(out, ';');
        else if (*name == '#' || g_str_has_prefix(name, "//"))
            g_string_append_c(out, ' '); /* or the line would be a comment */
        g_string_append(out, name);
    }
}

GBytes *folded_write(const struct export *export, GError **error)
{
    if (!export_check_size(export, true, error))
        return NULL;

    g_autoptr(GArray) rows = export_rows(export, export->profiles[0], false);
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    GString *out = g_string_new(NULL);

    g_ptr_array_set_size(names, (gint) export->tree->frame_count);
    for (guint i = 0; i < rows->len; i++) {
        const struct export_row *row = &g_array_index(rows, struct export_row, i);
        char count[DECIMAL_TEXT_SIZE];

        call_tree_stack(export->tree, row->node, frames);
        write_stack(out, export->tree, frames, names);
        g_string_append_c(out, ' ');
        g_string_append(out, decimal_text(row->value, 0, count));
        g_string_append_c(out, '\n');
    }
    return g_string_free_to_bytes(out);
}
