#include "server/symbols/names.h"

#include "server/symbols/format.h"

#include <inttypes.h>
#include <setjmp.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

/* Room for three dots and a hash, and for mending a character that was cut in two. */
#define CUT_BYTES 32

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

struct demangling {
    GString *name;
    jmp_buf too_long;
};

/* A short symbol can stand for terabytes, and the demanglers have no other way to be stopped. They
 * keep their state on the stack. */
static void append_piece(const char *piece, size_t length, void *context)
{
    struct demangling *demangling = context;

    if (g_string_append_len(demangling->name, piece, (gssize)length)->len > MAX_NAME_BYTES)
        longjmp(demangling->too_long, 1);
}

static bool demangle(const char *symbol, GString *name)
{
    struct demangling demangling = {.name = g_string_truncate(name, 0)};

    if (setjmp(demangling.too_long)) {
        /* What is cut off may be all that tells two functions apart. */
        g_string_append_printf(g_string_truncate(name, MAX_NAME_BYTES - CUT_BYTES),
                               "...%016" PRIx64, XXH3_64bits(symbol, strlen(symbol)));
        return true;
    }

    /* The limit would leave every symbol over 1,024 bytes mangled, as templates' often are. */
    int options = strlen(symbol) <= MAX_NAME_BYTES ? DMGL_NO_RECURSE_LIMIT : 0;

    /* Rust's older encoding is valid C++ too, so Rust is tried first. */
    if (rust_demangle_callback(symbol, options, append_piece, &demangling))
        return true;
    g_string_truncate(name, 0);
    return cplus_demangle_v3_callback(symbol, options, append_piece, &demangling);
}

void readable_name(const char *symbol, GString *name)
{
    size_t length = length_without_suffixes(symbol);
    g_autofree char *cut = symbol[length] ? g_strndup(symbol, length) : NULL;

    symbol = cut ? cut : symbol;
    if (!is_mangled(symbol) || !demangle(symbol, name))
        g_string_assign(name, symbol);
}
