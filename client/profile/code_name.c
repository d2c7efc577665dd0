/* What of a JIT's name for its code may leave the machine. */
#include <string.h>

#include "client/base/clock.h"
#include "client/profile/generated_code.h"

static bool is_separator(char letter)
{
    return letter == '/' || letter == '\\';
}

static size_t append(char *clean, size_t used, const char *text, size_t size)
{
    size = least(size, CODE_NAME_SIZE - used);
    memcpy(clean + used, text, size);
    return used + size;
}

/* Folders may hold spaces, so everything from the first path's start to the last separator goes. */
static size_t append_without_folders(char *clean, const char *name, size_t size)
{
    size_t first = 0;
    size_t last = size;

    while (first < size && !is_separator(name[first]))
        first++;
    if (first == size)
        return append(clean, 0, name, size);
    while (!is_separator(name[last - 1]))
        last--;
    while (first > 0 && !strchr(" :(*~^+@", name[first - 1]))
        first--;
    return append(clean, append(clean, 0, name, first), name + last, size - last);
}

/* Of a URL only the path's last part may stay: no query or fragment, and no bare server's name. */
static size_t size_without_url_secrets(const char *name, size_t size)
{
    const char *scheme = memmem(name, size, "://", strlen("://"));
    size_t server = scheme ? scheme - name + strlen("://") : size;
    size_t end = server;

    while (end < size && name[end] != '?' && name[end] != '#')
        end++;
    return memchr(name + server, '/', end - server) ? end : server;
}

size_t generated_code_clean_name(const char *name, size_t size, char clean[CODE_NAME_SIZE])
{
    /* V8 names a regular expression by its pattern, and a data: URL is the program's text. */
    static const char pattern[] = "RegExp";
    static const char inline_source[] = " data:";
    const char *source = memmem(name, size, inline_source, strlen(inline_source));

    if (size > strlen(pattern) && memcmp(name, pattern, strlen(pattern)) == 0 &&
        strchr(":. ", name[strlen(pattern)]))
        size = strlen(pattern);
    if (source)
        size = least(size, source - name);
    return append_without_folders(clean, name, size_without_url_secrets(name, size));
}
