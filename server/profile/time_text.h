/* Times and durations as people write them. */
#ifndef FIELDPROF_PROFILE_TIME_TEXT_H
#define FIELDPROF_PROFILE_TIME_TEXT_H

#include "server/profile/error.h"

#include <stdint.h>

int64_t time_now_ns(void);

/* RFC 3339, a date (its first moment, in UTC), Unix seconds, `now` or `now-7d`. */
bool time_parse(const char *text, int64_t *unix_ns, GError **error);

/* One or more numbers, each with ns, us, ms, s, m, h, d or w: `90s`, `1.5h`, `1h30m`. */
bool duration_parse(const char *text, int64_t *ns, GError **error);

/* RFC 3339 in UTC, with any fraction to the microsecond. The caller frees it. */
char *time_format(int64_t unix_ns);

#endif
