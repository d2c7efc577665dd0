#include "server/api/json_text.h"

#include <float.h>

static int append(const char *piece, size_t size, void *text)
{
    g_string_append_len(text, piece, (gssize)size);
    return 0;
}

GBytes *json_text(const json_t *json, size_t flags)
{
    GString *text = g_string_new(NULL);

    json_dump_callback(json, append, text, flags | JSON_ENCODE_ANY | JSON_REAL_PRECISION(DBL_DIG));
    return g_string_free_to_bytes(g_string_append_c(text, '\n'));
}

json_t *json_from_text(GBytes *text)
{
    return json_loadb(g_bytes_get_data(text, NULL), g_bytes_get_size(text), JSON_ALLOW_NUL, NULL);
}
