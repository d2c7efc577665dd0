#include "server/analysis/version_order.h"

#include "server/analysis/statistics.h"

#include <glib.h>
#include <string.h>

#define DIGITS "0123456789"
#define SHORTEST_HASH 7

/* In their order. */
enum token_kind {
    TOKEN_PRERELEASE,
    TOKEN_END,
    TOKEN_WORD,
    TOKEN_BUILD, /* a number after anything but a dot */
    TOKEN_NUMBER,
};

struct token {
    enum token_kind kind;
    const char *text;
    size_t length;
};

/* A lone a or b is one only before a number: 3.1b2 is a beta, and 1.1.1b a later patch. */
static bool is_prerelease(const struct token *word)
{
    static const char *const words[] = {"alpha", "beta",    "canary",   "dev", "nightly",
                                        "pre",   "preview", "snapshot", "rc",  NULL};
    g_autofree char *lower = g_ascii_strdown(word->text, (gssize)word->length);

    return g_strv_contains(words, lower) ||
           (word->length == 1 && strchr("ab", *lower) && g_ascii_isdigit(word->text[1]));
}

static struct token next_token(const char **cursor)
{
    const char *text = *cursor;
    char separator = '.';

    while (*text && !g_ascii_isalnum(*text))
        separator = *text++;

    struct token token = {.kind = TOKEN_END, .text = text};

    if (g_ascii_isdigit(*text)) {
        token.kind = separator == '.' ? TOKEN_NUMBER : TOKEN_BUILD;
        token.text += strspn(text, "0");
        token.length = strspn(token.text, DIGITS);
    } else if (*text) {
        while (g_ascii_isalpha(text[token.length]))
            token.length++;
        token.kind = is_prerelease(&token) ? TOKEN_PRERELEASE : TOKEN_WORD;
    }
    if (separator == '~')
        token.kind = TOKEN_PRERELEASE;
    *cursor = token.text + token.length;
    return token;
}

static int compare_tokens(const struct token *a, const struct token *b)
{
    int by_length = COMPARE(a->length, b->length);

    if (a->kind != b->kind)
        return COMPARE(a->kind, b->kind);
    if (a->kind >= TOKEN_BUILD && by_length)
        return by_length;
    return g_ascii_strncasecmp(a->text, b->text, MIN(a->length, b->length)) ?: by_length;
}

static const char *without_v(const char *version)
{
    return version + (g_ascii_tolower(version[0]) == 'v' && g_ascii_isdigit(version[1]));
}

int version_compare(const char *left, const char *right)
{
    const char *cursors[] = {without_v(left), without_v(right)};

    while (*cursors[0] || *cursors[1]) {
        struct token a = next_token(&cursors[0]);
        struct token b = next_token(&cursors[1]);
        int order = compare_tokens(&a, &b);

        if (order)
            return order;
    }
    return strcmp(left, right);
}

bool version_has_order(const char *version)
{
    size_t hexadecimal = strspn(version, DIGITS "abcdef");
    bool is_hash = hexadecimal >= SHORTEST_HASH && strspn(version, DIGITS) < hexadecimal;

    return !is_hash && strpbrk(version, DIGITS);
}
