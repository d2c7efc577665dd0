/* A template's instance can have a name of kilobytes. Its outline, `std::vector<...>::push_back`,
 * is what people read and type, and stands for all instances. */
#ifndef FIELDPROF_PROFILE_FUNCTION_NAME_H
#define FIELDPROF_PROFILE_FUNCTION_NAME_H

#include <stdbool.h>

/* The name, or its outline if the name would not fit a line. The caller frees it. */
char *function_brief(const char *name);

/* Whether `wanted` is the name or its outline. */
bool function_is_meant(const char *wanted, const char *name);

#endif
