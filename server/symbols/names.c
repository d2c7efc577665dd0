#include "server/symbols/names.h"

#include "server/symbols/format.h"

#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

bool is_mangled(const char *symbol)
{
    return symbol[0] == '_' &&
           (symbol[1] == 'Z' || (symbol[1] == 'R' && g_ascii_isupper(symbol[2])));
}

/* Go's names have dots too, so only what GCC and LLVM are known to append is cut. */
static bool is_clone_suffix(const char *suffix)
{
    static const char *const numbered[] = {
        ".isra.", ".part.",   ".constprop.", ".lto_priv.",    ".clone.",
        ".llvm.", ".__uniq.", ".__part.",    ".specialized.",
    };
    static const char *const plain[] = {".cold", ".localalias", ".eh"};

    for (size_t i = 0; i < G_N_ELEMENTS(numbered); i++)
        if (g_str_has_prefix(suffix, numbered[i]) && g_ascii_isdigit(suffix[strlen(numbered[i])]))
            return true;
    for (size_t i = 0; i < G_N_ELEMENTS(plain); i++)
        if (g_str_has_prefix(suffix, plain[i]) && strchr(".@", suffix[strlen(plain[i])]))
            return true;
    return false;
}

static size_t length_without_suffixes(const char *symbol)
{
    size_t length = symbol[0] ? 1 : 0;

    for (;; length++) {
        length += strcspn(symbol + length, ".@");
        if (symbol[length] != '.' || is_clone_suffix(symbol + length))
            return length;
    }
}

static void append_piece(const char *piece, size_t length, void *context)
{
    GString *name = context;

    if (name->len <= MAX_NAME_BYTES)
        g_string_append_len(name, piece, (gssize)length);
}

void readable_name(const char *symbol, GString *name)
{
    /* Rust's older encoding is valid C++ too, so Rust is tried first. */
    static int (*const demanglers[])(const char *, int, demangle_callbackref, void *) = {
        rust_demangle_callback,
        cplus_demangle_v3_callback,
    };
    size_t length = length_without_suffixes(symbol);
    g_autofree char *cut = symbol[length] ? g_strndup(symbol, length) : NULL;

    symbol = cut ? cut : symbol;
    for (size_t i = 0; is_mangled(symbol) && i < G_N_ELEMENTS(demanglers); i++) {
        g_string_truncate(name, 0);
        /* The limit would leave every symbol over 1,024 bytes mangled, as templates' often are. */
        if (demanglers[i](symbol, length <= 16 * MAX_NAME_BYTES ? DMGL_NO_RECURSE_LIMIT : 0,
                          append_piece, name))
            return;
    }
    g_string_assign(name, symbol);
}
