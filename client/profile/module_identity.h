/* What is said of a module outside the process. For the reporter's thread only. */
#ifndef FIELDPROF_CLIENT_PROFILE_MODULE_IDENTITY_H
#define FIELDPROF_CLIENT_PROFILE_MODULE_IDENTITY_H

#include <limits.h>
#include <stdbool.h>

#include "proto/wire.h"

/* Gives the modules met so far that lack a build id their stand-in, while they are still loaded. */
void module_identity_catch_up(void);

/* Sets the build id and the base name. They point to memory that is never freed. */
void module_identity_export(uint32_t number, Fieldprof__Wire__Module *message);

/* Writes the absolute path of the module's file, which must never go into a profile. Returns false
 * if it has none. */
bool module_identity_locate(uint32_t number, char path[PATH_MAX]);

#endif
