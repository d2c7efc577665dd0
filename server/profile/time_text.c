#include "server/profile/time_text.h"

#include "server/profile/profile.h"

#include <math.h>
#include <string.h>

/* The most that fits in 64 bits of nanoseconds, with room to spare: the year 2255. */
#define MAX_SECONDS 9e9
#define DIGITS "0123456789"

int64_t time_now_ns(void)
{
    return g_get_real_time() * NS_PER_US;
}

/* The unit at the start of the text in nanoseconds, or 0. Moves past it. */
static int64_t take_unit(const char **text)
{
    static const struct {
        const char *name;
        int64_t ns;
    } units[] = {
        {"ns", 1},
        {"us", NS_PER_US},
        {"ms", NS_PER_MS},
        {"s", NS_PER_SECOND},
        {"m", 60 * NS_PER_SECOND},
        {"h", 3600 * NS_PER_SECOND},
        {"d", NS_PER_DAY},
        {"w", 7 * NS_PER_DAY},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (g_str_has_prefix(*text, units[i].name)) {
            *text += strlen(units[i].name);
            return units[i].ns;
        }
    }
    return 0;
}

bool duration_parse(const char *text, int64_t *ns, GError **error)
{
    long double sum = 0;
    const char *at = text;

    do {
        char *end = NULL;
        double amount = g_ascii_isdigit(*at) ? g_ascii_strtod(at, &end) : 0;
        int64_t unit = 0;

        if (end) {
            at = end + strspn(end, " ");
            unit = take_unit(&at);
        }
        sum += (long double)amount * unit;
        if (!unit || !(sum <= MAX_SECONDS * NS_PER_SECOND))
            return refuse(error, ERROR_BAD_INPUT,
                          "bad duration \"%.100s\": write it like 250ms, 90s, 12h or 7d", text);
    } while (*at);
    *ns = llroundl(sum);
    return true;
}

static bool parse_unix_seconds(const char *text, int64_t *unix_ns)
{
    char *end = NULL;

    if (!*text || text[strspn(text, DIGITS ".")])
        return false;

    long double seconds = strtold(text, &end);

    if (*end || seconds > MAX_SECONDS)
        return false;
    *unix_ns = llroundl(seconds * NS_PER_SECOND);
    return true;
}

static bool parse_calendar_time(const char *text, int64_t *unix_ns)
{
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autofree char *upper = g_ascii_strup(text, -1);
    g_autofree char *full = g_strconcat(upper, strpbrk(upper, "T ") ? "" : "T00:00:00", NULL);
    /* In a URL, the plus of an offset that nobody escaped arrives as a space. */
    char *last_space = strrchr(full, ' ');

    if (last_space && last_space != strpbrk(full, "T "))
        *last_space = '+';

    g_autoptr(GDateTime) time = strchr(full, '-') ? g_date_time_new_from_iso8601(full, utc) : NULL;

    if (!time)
        return false;

    int64_t seconds = CLAMP(g_date_time_to_unix(time), (int64_t)-MAX_SECONDS, (int64_t)MAX_SECONDS);

    *unix_ns = seconds * NS_PER_SECOND + g_date_time_get_microsecond(time) * NS_PER_US;
    return true;
}

bool time_parse(const char *text, int64_t *unix_ns, GError **error)
{
    g_autofree char *trimmed = g_strstrip(g_strdup(text));
    int64_t ago = 0;

    if (g_ascii_strcasecmp(trimmed, "now") == 0 ||
        (g_ascii_strncasecmp(trimmed, "now-", 4) == 0 && duration_parse(trimmed + 4, &ago, NULL))) {
        *unix_ns = time_now_ns() - ago;
        return true;
    }
    if (parse_unix_seconds(trimmed, unix_ns) || parse_calendar_time(trimmed, unix_ns))
        return true;
    return refuse(error, ERROR_BAD_INPUT,
                  "bad time \"%.100s\": write it like 2026-03-01T12:00:00Z, 2026-03-01, Unix "
                  "seconds or now-7d",
                  text);
}

char *time_format(int64_t unix_ns)
{
    g_autoptr(GDateTime) epoch = g_date_time_new_from_unix_utc(0);
    g_autoptr(GDateTime) time = g_date_time_add(epoch, unix_ns / NS_PER_US);

    return g_date_time_format_iso8601(time);
}
