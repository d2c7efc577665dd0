#include "server/profile/error.h"

GQuark fieldprof_error_quark(void)
{
    return g_quark_from_static_string("fieldprof");
}

void set_error(GError **error, enum error_code code, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *message = g_utf8_make_valid(raw, -1);

    g_set_error_literal(error, FIELDPROF_ERROR, code, message);
}
