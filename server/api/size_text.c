#include "server/api/size_text.h"

#include <math.h>
#include <string.h>

#define BITS_PER_PREFIX 10

bool request_size(const struct api_request *request, const char *name, size_t *bytes,
                  GError **error)
{
    static const char prefixes[] = "kmgt";
    static const char *const endings[] = {"", "b", "ib", NULL};
    const char *text = request_text(request, name);
    char *end = NULL;

    if (!text)
        return true;

    double number = g_ascii_strtod(text, &end);
    g_autofree char *unit = g_strstrip(g_ascii_strdown(end, -1));
    const char *prefix = *unit ? strchr(prefixes, *unit) : NULL;

    if (prefix)
        number = ldexp(number, BITS_PER_PREFIX * (int)(prefix - prefixes + 1));
    if (end == text || !g_strv_contains(endings, prefix ? unit + 1 : unit) ||
        !(number >= 0 && number < (double)G_MAXSSIZE))
        return refuse(error, ERROR_BAD_INPUT, "%s takes a size such as 512M or 2G, not \"%.100s\"",
                      name, text);
    *bytes = (size_t)number;
    return true;
}
