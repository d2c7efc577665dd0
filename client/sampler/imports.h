/* Redirects the calls that modules make to a few of libc's functions.
 *
 * It rewrites their global offset tables, which works alike for the shared, static and preloaded
 * reporter, and needs no exported name. It also rewrites the definitions in the symbol table, so
 * that what is loaded later is bound to the replacements from the start. */
#ifndef FIELDPROF_CLIENT_SAMPLER_IMPORTS_H
#define FIELDPROF_CLIENT_SAMPLER_IMPORTS_H

#include <stddef.h>

struct import {
    const char *name;
    void *replacement;
    void *original;
};

/* Finds the originals. Call it once, before the rest. */
void imports_resolve(struct import *imports, size_t count);

/* Both take the loader's lock. */
void imports_redirect(struct import *imports, size_t count);
void imports_restore(struct import *imports, size_t count);

#endif
