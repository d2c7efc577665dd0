#include "server/api/multipart.h"

#include "server/formats/text.h"

#define MAX_PARTS 16
#define MAX_HEAD_BYTES 4096
#define LINE_END "\r\n"

bool is_multipart(const char *content_type)
{
    return content_type &&
           g_ascii_strncasecmp(content_type, "multipart/", strlen("multipart/")) == 0;
}

/* The value of `; name=value` or `; name="value"` in headers, or NULL. */
static char *header_parameter(const char *headers, const char *name)
{
    for (const char *at = strchr(headers, ';'); at; at = strchr(at, ';')) {
        at += 1 + strspn(at + 1, " \t");
        if (g_ascii_strncasecmp(at, name, strlen(name)) != 0 || at[strlen(name)] != '=')
            continue;
        at += strlen(name) + 1;
        return *at == '"' ? g_strndup(at + 1, strcspn(at + 1, "\""))
                          : g_strndup(at, strcspn(at, "; \t" LINE_END));
    }
    return NULL;
}

static const char *find(struct span span, const char *text)
{
    return memmem(span.start, span_length(span), text, strlen(text));
}

static bool add_part(GHashTable *parts, GBytes *body, struct span part, GError **error)
{
    const char *start = g_bytes_get_data(body, NULL);
    const char *head_end =
        find((struct span){part.start, part.start + MIN(span_length(part), MAX_HEAD_BYTES)},
             LINE_END LINE_END);
    g_autofree char *head = head_end ? g_strndup(part.start, head_end - part.start) : NULL;
    char *name = head ? header_parameter(head, "name") : NULL;

    if (!name)
        return refuse(error, ERROR_BAD_INPUT, "offset %td: a part of the form has no name",
                      part.start - start);
    part.start = head_end + strlen(LINE_END LINE_END);
    if (!g_hash_table_insert(parts, name,
                             g_bytes_new_from_bytes(body, part.start - start, span_length(part))))
        return refuse(error, ERROR_BAD_INPUT, "offset %td: two parts of the form have one name",
                      part.start - start);
    return g_hash_table_size(parts) <= MAX_PARTS ||
           refuse(error, ERROR_BAD_INPUT, "the form has more than %d parts", MAX_PARTS);
}

GHashTable *multipart_parse(const char *content_type, GBytes *body, GError **error)
{
    g_autoptr(GHashTable) parts =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
    g_autofree char *boundary = header_parameter(content_type, "boundary");
    g_autofree char *delimiter = g_strconcat(LINE_END "--", boundary, NULL);
    gsize size = 0;
    const char *data = g_bytes_get_data(body, &size) ?: "";
    struct span rest = {data, data + size};
    /* The first delimiter may start the body, without a line end before it. */
    const char *first = boundary ? find(rest, delimiter + strlen(LINE_END)) : NULL;

    rest.start = first ? first + strlen(delimiter) - strlen(LINE_END) : rest.end;
    while (!span_starts_with(rest, "--")) {
        const char *end = find(rest, delimiter);

        if (!end) {
            set_error(error, ERROR_BAD_INPUT, "the form is cut short, or lacks its boundary");
            return NULL;
        }
        if (!add_part(parts, body, (struct span){rest.start, end}, error))
            return NULL;
        rest.start = end + strlen(delimiter);
    }
    return g_steal_pointer(&parts);
}
