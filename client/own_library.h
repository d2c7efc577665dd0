/* Loads a library on one of the reporter's own threads. */
#ifndef FIELDPROF_CLIENT_OWN_LIBRARY_H
#define FIELDPROF_CLIENT_OWN_LIBRARY_H

#include <dlfcn.h>

/* Registers the exit handler that frees the host from a load that is stuck. The first load does so
 * too; call this before registering a handler that must run earlier. */
void own_library_prepare(void);

/* As dlmopen() with RTLD_NOW, but safe in a host that is short of memory. Then it may return NULL
 * with nothing for dlerror(). */
void *own_library_open(Lmid_t namespace, const char *name);

#endif
