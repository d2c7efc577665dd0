/* Environment variables, read alike by the reporter and fieldprof-flush. For the host's thread. */
#ifndef FIELDPROF_CLIENT_BASE_VARIABLE_H
#define FIELDPROF_CLIENT_BASE_VARIABLE_H

#include <stdbool.h>
#include <stddef.h>

/* What may surround a value, as when it was read from a file. */
#define SPACES " \t\r\n"

/* NULL if it is unset or blank, or the program is set-user-id. */
const char *variable_text(const char *name);

/* The place of its value among the words, counting from 1 and in any case, or 0. */
size_t variable_choice(const char *name, const char *const *words, size_t count);

/* Whether it is set to anything but a way of saying no. */
bool variable_is_on(const char *name);

#endif
