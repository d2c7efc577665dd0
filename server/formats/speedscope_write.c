/* speedscope's JSON, with a sampled profile for each thread. */
#include "server/formats/extract.h"
#include "server/formats/json_out.h"
#include "server/formats/units.h"
#include "server/formats/writers.h"

#include <string.h>

static const char *speedscope_unit(const struct export *export)
{
    if (export_is_time(export) || strcmp(export->metric.unit, UNIT_BYTES) == 0)
        return export->metric.unit;
    return "none";
}

static void write_thread(struct json_out *out, const struct export *export, struct extract *extract,
                         const struct export_row *rows, size_t count)
{
    g_autofree char *name = count ? export_thread_name(export->profiles[0], rows->thread) : NULL;
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    int64_t total = 0;

    out_object(out, NULL);
    out_text(out, "type", "sampled");
    out_text(out, "name", name ?: "no samples");
    out_text(out, "unit", speedscope_unit(export));
    out_text(out, "fieldprofMetric", export->metric.name);
    out_array(out, "samples");
    for (size_t i = 0; i < count; i++) {
        call_tree_stack(extract->tree, extract_node(extract, rows[i].node), frames);
        out_array(out, NULL);
        for (guint depth = 0; depth < frames->len; depth++)
            out_integer(out, NULL, g_array_index(frames, uint32_t, depth));
        out_end_array(out);
    }
    out_end_array(out);
    out_array(out, "weights");
    for (size_t i = 0; i < count; i++) {
        out_integer(out, NULL, rows[i].value);
        total += rows[i].value;
    }
    out_end_array(out);
    out_integer(out, "startValue", 0);
    out_integer(out, "endValue", total);
    out_end_object(out);
}

static void write_frames(struct json_out *out, const struct call_tree *tree)
{
    out_object(out, "shared");
    out_array(out, "frames");
    for (uint32_t i = 0; i < tree->frame_count; i++) {
        const struct frame *frame = &tree->frames[i];

        out_object(out, NULL);
        out_text(out, "name", frame->name);
        if (frame->file)
            out_text(out, "file", frame->file);
        if (frame->line)
            out_integer(out, "line", frame->line);
        out_end_object(out);
    }
    out_end_array(out);
    out_end_object(out);
}

GBytes *speedscope_write(const struct export *export, GError **error)
{
    if (!export_check_size(export, false, error))
        return NULL;

    g_autoptr(GArray) all = export_rows(export, export->profiles[0], true);
    g_autoptr(Extract) extract = extract_new(export->tree);
    const struct export_row *rows = (const struct export_row *)all->data;
    struct json_out *out = out_new();

    out_object(out, NULL);
    out_text(out, "$schema", "https://www.speedscope.app/file-format-schema.json");
    out_text(out, "exporter", "fieldprof");
    out_text(out, "name", export->title);
    out_array(out, "profiles");
    if (all->len == 0)
        write_thread(out, export, extract, NULL, 0);
    for (guint first = 0, end = 0; first < all->len; first = end) {
        while (end < all->len && rows[end].thread == rows[first].thread)
            end++;
        write_thread(out, export, extract, rows + first, end - first);
    }
    out_end_array(out);
    write_frames(out, extract->tree);
    out_end_object(out);
    return out_finish(out);
}
