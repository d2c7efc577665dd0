/* Makes the table of symbols/table.h from a build's files. */
#ifndef FIELDPROF_SYMBOLS_CONVERT_H
#define FIELDPROF_SYMBOLS_CONVERT_H

#include "server/symbols/sources.h"

/* In this process, which a damaged file may crash or keep busy: the product goes through
 * symbols/isolate.h. Fails with ERROR_UNPROCESSABLE if the files are sound but name nothing. */
GBytes *symbols_convert(const struct symbol_sources *sources, GError **error);

#endif
