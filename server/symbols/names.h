/* From a linker's name for a function to the one that people read, and that builds share. */
#ifndef FIELDPROF_SYMBOLS_NAMES_H
#define FIELDPROF_SYMBOLS_NAMES_H

#include <glib.h>
#include <stdbool.h>

/* Whether it is a C++ or Rust compiler's encoding of a name. */
bool is_mangled(const char *symbol);

/* Replaces `name` by the symbol, demangled, without parameters, hash, symbol version or the suffix
 * of a compiler's clone. One too long for a profile is cut, and ends in a hash. A made-up symbol
 * can exhaust time or stack: call it only in conversion. */
void readable_name(const char *symbol, GString *name);

#endif
