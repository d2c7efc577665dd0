/* A flame graph in one SVG file, with no script. */
#include "server/formats/units.h"
#include "server/formats/writers.h"

#include <inttypes.h>
#include <string.h>

/* Pixels. */
#define WIDTH 1200
#define MARGIN 10
#define HEADING_HEIGHT 52
#define ROW_HEIGHT 17
#define TEXT_INSET 3
#define TEXT_BASELINE 12
#define CHARACTER_WIDTH 7.3
#define NARROWEST_FRAME 0.1
#define FEWEST_CHARACTERS 3

/* Deep recursion can make many frames wide enough; then the narrowest go. */
#define MAX_DRAWN_FRAMES 200000
#define MAX_TOOLTIP_CHARACTERS 1000

struct graph {
    const struct export *export;
    GString *out;
    int64_t *totals;
    double scale; /* pixels per unit */
    uint32_t height;
};

/* XML can't hold most control characters, or U+FFFE and U+FFFF, even escaped. */
static void append_text(GString *out, const char *text, glong max_characters)
{
    g_autoptr(GString) shown = g_string_new(NULL);
    bool cut = g_utf8_strlen(text, -1) > max_characters;

    for (glong i = cut; *text && i < max_characters; i++, text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        bool allowed = !g_unichar_iscntrl(character) && (character | 1) != 0xffff;

        g_string_append_unichar(shown, allowed ? character : 0xfffd);
    }

    g_autofree char *escaped = g_markup_escape_text(shown->str, (gssize)shown->len);

    g_string_append(g_string_append(out, escaped), cut ? "\u2026" : "");
}

static void append_value(const struct graph *graph, int64_t value)
{
    if (export_is_time(graph->export) && value >= NS_PER_SECOND) {
        g_string_append_printf(graph->out, "%.2f s", (double)value / NS_PER_SECOND);
    } else if (export_is_time(graph->export)) {
        g_string_append_printf(graph->out, "%.2f ms", (double)value / NS_PER_MS);
    } else {
        const struct metric *metric = &graph->export->metric;

        g_string_append_printf(graph->out, "%" PRId64 " ", value);
        append_text(graph->out, strcmp(metric->unit, UNIT_COUNT) ? metric->unit : metric->name,
                    MAX_TOOLTIP_CHARACTERS);
    }
}

static void append_heading(const struct graph *graph)
{
    const glong room = (glong)((WIDTH - 2 * MARGIN) / CHARACTER_WIDTH);

    g_string_append_printf(graph->out,
                           "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                           "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
                           "viewBox=\"0 0 %d %u\" font-family=\"monospace\" font-size=\"12\">\n"
                           "<style>g:hover rect{stroke:#000}text{pointer-events:none}</style>\n"
                           "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
                           "<text x=\"%d\" y=\"20\" font-weight=\"bold\">",
                           WIDTH, graph->height, WIDTH, graph->height, MARGIN);
    append_text(graph->out, graph->export->title, room);
    g_string_append_printf(graph->out, "</text>\n<text x=\"%d\" y=\"38\" fill=\"#555\">", MARGIN);
    append_text(graph->out, graph->export->metric.name, room);
    g_string_append(graph->out, ": ");
    append_value(graph, graph->totals[ROOT_NODE]);
    g_string_append(graph->out, "</text>\n");
}

/* Warm colours, the same for a name everywhere; grey for what is not a function. */
static uint32_t colour_of(const char *name, bool is_function)
{
    uint32_t hash = g_str_hash(name) * 2654435761U;

    if (!is_function || *name == '[')
        return 0xd0d0d0;
    return 0xf07838 + (hash >> 28 << 16) + ((hash >> 12 & 0xff) * 100 / 256 << 8) +
           (hash >> 20 & 0x3f);
}

static void append_frame(const struct graph *graph, uint32_t node, int64_t start, uint32_t depth)
{
    const struct frame *frame = node == ROOT_NODE
                                    ? &(struct frame){.name = "all", .unresolved = true}
                                    : call_tree_frame_of(graph->export->tree, node);
    double x = MARGIN + (double)start * graph->scale;
    double width = (double)graph->totals[node] * graph->scale;
    uint32_t y = graph->height - MARGIN - (depth + 1) * ROW_HEIGHT;
    glong characters = (glong)((width - 2 * TEXT_INSET) / CHARACTER_WIDTH);

    g_string_append(graph->out, "<g><title>");
    append_text(graph->out, frame->name, MAX_TOOLTIP_CHARACTERS);
    g_string_append(graph->out, " (");
    append_value(graph, graph->totals[node]);
    g_string_append_printf(
        graph->out,
        ", %.2f%%)</title><rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\" rx=\"2\" "
        "fill=\"#%06x\"/>",
        100 * (double)graph->totals[node] / (double)graph->totals[ROOT_NODE], x, y, width,
        ROW_HEIGHT - 1, colour_of(frame->name, !frame->unresolved));
    if (characters >= FEWEST_CHARACTERS) {
        g_string_append_printf(graph->out, "<text x=\"%.2f\" y=\"%u\">", x + TEXT_INSET,
                               y + TEXT_BASELINE);
        append_text(graph->out, frame->name, characters);
        g_string_append(graph->out, "</text>");
    }
    g_string_append(graph->out, "</g>\n");
}

static double least_drawn_total(const struct graph *graph)
{
    for (double least = NARROWEST_FRAME / graph->scale;; least *= 2) {
        size_t count = 0;

        for (uint32_t node = 0; node < graph->export->tree->node_count; node++)
            count += (double)graph->totals[node] >= least;
        if (count <= MAX_DRAWN_FRAMES)
            return least;
    }
}

static int64_t *totals_of(const struct export *export)
{
    g_autoptr(GArray) rows = export_rows(export, export->profiles[0], false);
    g_autofree int64_t *self = g_new0(int64_t, export->tree->node_count);

    for (guint i = 0; i < rows->len; i++) {
        const struct export_row *row = &g_array_index(rows, struct export_row, i);

        self[row->node] += row->value;
    }
    return call_tree_totals(export->tree, self);
}

GBytes *svg_write(const struct export *export, G_GNUC_UNUSED GError **error)
{
    const struct call_tree *tree = export->tree;
    g_autofree int64_t *totals = totals_of(export);
    g_autofree uint32_t *depths = g_new0(uint32_t, tree->node_count);
    /* Where each node's next child starts. */
    g_autofree int64_t *next_starts = g_new0(int64_t, tree->node_count);
    g_autoptr(GArray) order = nodes_by_name(tree, totals);
    struct graph graph = {export, g_string_new(NULL), totals,
                          (WIDTH - 2.0 * MARGIN) / (double)MAX(totals[ROOT_NODE], 1), 0};
    double least = least_drawn_total(&graph);
    uint32_t deepest = 0;

    for (uint32_t node = 1; node < tree->node_count; node++) {
        depths[node] = depths[tree->nodes[node].parent] + 1;
        if ((double)totals[node] >= least)
            deepest = MAX(deepest, depths[node]);
    }
    graph.height = HEADING_HEIGHT + (deepest + 1) * ROW_HEIGHT + MARGIN;
    append_heading(&graph);
    for (guint i = 0; i < order->len; i++) {
        uint32_t node = g_array_index(order, uint32_t, i);

        if (node != ROOT_NODE) {
            next_starts[node] = next_starts[tree->nodes[node].parent];
            next_starts[tree->nodes[node].parent] += totals[node];
        }
        if ((double)totals[node] >= least)
            append_frame(&graph, node, next_starts[node], depths[node]);
    }
    return g_string_free_to_bytes(g_string_append(graph.out, "</svg>\n"));
}
