/* The one GError domain. A code is the HTTP status that tells a caller of it. */
#ifndef FIELDPROF_PROFILE_ERROR_H
#define FIELDPROF_PROFILE_ERROR_H

#include <glib.h>
#include <stdbool.h>

#define FIELDPROF_ERROR fieldprof_error_quark()

enum error_code {
    ERROR_BAD_INPUT = 400,
    ERROR_UNAUTHORIZED = 401,
    ERROR_FORBIDDEN = 403,
    ERROR_NOT_FOUND = 404,
    ERROR_WRONG_METHOD = 405,
    ERROR_TOO_LARGE = 413,
    ERROR_UNPROCESSABLE = 422,
    ERROR_RATE_LIMITED = 429,
    ERROR_INTERNAL = 500,
    ERROR_UNAVAILABLE = 503, /* nothing was done, and trying later may work */
};

GQuark fieldprof_error_quark(void);

/* Sets the error, with any bytes that aren't UTF-8 replaced. */
void set_error(GError **error, enum error_code code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The same as an expression that is false: `return refuse(error, ERROR_BAD_INPUT, "...");` */
#define refuse(...) (set_error(__VA_ARGS__), false)

#endif
