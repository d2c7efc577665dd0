/* Code of a module that is mapped a second time, unknown to the loader. V8 does that with its
 * built-ins, to have them near the code that it generates. For the reporter's thread only. */
#ifndef FIELDPROF_CLIENT_PROFILE_ALIASES_H
#define FIELDPROF_CLIENT_PROFILE_ALIASES_H

#include <stdint.h>

/* The module's frame for an address in such a mapping. For any other, the address. */
uint64_t aliases_frame(uintptr_t address);

#endif
