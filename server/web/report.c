#include "server/web/report.h"

#include "server/web/assets.h"

#include <jansson.h>
#include <stdlib.h>

static json_t *describe_tree(const struct sum *sum, const char *title)
{
    const struct call_tree *tree = sum->tree;
    const struct metric_overview *metric = sum->overview->metric;
    json_t *names = json_array();
    json_t *parents = json_array();
    json_t *frames = json_array();
    json_t *selves = json_array();

    for (uint32_t frame = 0; frame < tree->frame_count; frame++)
        json_array_append_new(names, json_string(tree->frames[frame].name ?: ""));
    for (uint32_t node = 0; node < tree->node_count; node++) {
        bool root = node == ROOT_NODE;

        json_array_append_new(parents, json_integer(root ? -1 : (int64_t)tree->nodes[node].parent));
        json_array_append_new(frames, json_integer(root ? 0 : tree->nodes[node].frame));
        json_array_append_new(selves, json_integer(sum->self[node]));
    }
    return json_pack("{s:s, s:s, s:s, s:b, s:I, s:o, s:{s:o, s:o, s:o}}", "title", title, "metric",
                     metric->name, "unit", metric->unit, "gauge", metric->gauge, "profiles",
                     (json_int_t)metric->profiles, "names", names, "nodes", "parent", parents,
                     "name", frames, "self", selves);
}

/* In JSON a "<" stands only inside strings, where its escape means the same. Without one, no name
 * can end the script element that holds the data. */
static int append_inert_json(const char *text, size_t size, void *out)
{
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '<')
            g_string_append(out, "\\u003c");
        else
            g_string_append_c(out, text[i]);
    }
    return 0;
}

/* The base-64 SHA-256 by which a content security policy admits inline text. */
static char *policy_hash(const struct web_asset *asset)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 digest[32];
    gsize size = sizeof digest;

    g_checksum_update(checksum, (const guchar *)asset->bytes, (gssize)asset->size);
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

void report_write(GString *out, const struct sum *sum, const char *title)
{
    const struct web_asset *script = web_asset_find("/report.js");
    const struct web_asset *style = web_asset_find("/report.css");
    g_autofree char *script_hash = policy_hash(script);
    g_autofree char *style_hash = policy_hash(style);
    json_t *data = describe_tree(sum, title);

    g_string_append_printf(
        out,
        "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
        "script-src 'sha256-%s'; style-src 'sha256-%s'; base-uri 'none'; form-action 'none'\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<title>fieldprof</title>\n<style>%s</style>\n</head>\n<body>\n"
        "<noscript>This report needs JavaScript.</noscript>\n<div id=\"app\"></div>\n"
        "<script id=\"data\" type=\"application/json\">",
        script_hash, style_hash, style->bytes);
    json_dump_callback(data, append_inert_json, out, JSON_COMPACT);
    g_string_append_printf(out, "</script>\n<script>%s</script>\n</body>\n</html>\n",
                           script->bytes);
    json_decref(data);
}
