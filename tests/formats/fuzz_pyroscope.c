/* An input is three lines and a body: the content type, the name (none for Push), the format. */
#include "server/api/pyroscope.h"
#include "server/formats/text.h"
#include "tests/formats/fuzz.h"

static char *next_line(struct lines *lines)
{
    struct span line;

    return lines_next(lines, &line) ? g_strndup(line.start, span_length(line)) : g_strdup("");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct lines lines = lines_of((const char *)data, size);
    g_autofree char *content_type = next_line(&lines);
    g_autofree char *name = next_line(&lines);
    g_autofree char *format = next_line(&lines);
    g_autoptr(GBytes) body = g_bytes_new_static(lines.rest.start, span_length(lines.rest));
    g_autoptr(GHashTable) parameters = g_hash_table_new(g_str_hash, g_str_equal);
    struct api_request request = {
        {.max_unpacked_bytes = FUZZ_LIMIT_BYTES}, parameters, body, content_type};
    g_autoptr(GError) error = NULL;

    g_hash_table_insert(parameters, "name", name);
    g_hash_table_insert(parameters, "format", format);

    g_autoptr(Import) import = (*name ? ingest_read : push_read)(&request, &error);

    return fuzz_check(import, error);
}
