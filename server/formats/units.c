#include "server/formats/units.h"

#include "server/profile/profile.h"

#include <math.h>
#include <string.h>

/* The years 2000 and 2100. */
#define EARLIEST_NS 946684800e9
#define LATEST_NS 4102444800e9

int64_t unit_nanoseconds(const char *unit)
{
    static const struct {
        const char *names[3];
        int64_t nanoseconds;
    } units[] = {
        {{"nanoseconds", "nanosecond", "ns"}, 1},
        {{"microseconds", "microsecond", "us"}, NS_PER_US},
        {{"milliseconds", "millisecond", "ms"}, NS_PER_MS},
        {{"seconds", "second", "s"}, NS_PER_SECOND},
        {{"minutes", "minute", "min"}, 60 * NS_PER_SECOND},
        {{"hours", "hour", "hr"}, 3600 * NS_PER_SECOND},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        for (size_t name = 0; name < G_N_ELEMENTS(units[i].names); name++)
            if (g_ascii_strcasecmp(unit, units[i].names[name]) == 0)
                return units[i].nanoseconds;
    return 0;
}

bool is_gauge(const char *metric)
{
    /* Go's, gperftools' and V8's names for live memory and threads, then Datadog's. */
    static const char *const names[] = {
        "space",        "objects",    "goroutine",         "goroutines",     "threads",
        "threadcreate", "heap-space", "heap-live-samples", "heap-live-size", NULL};

    return g_str_has_prefix(metric, "inuse") || g_strv_contains(names, metric);
}

bool plausible_time(double unix_ns)
{
    return unix_ns >= EARLIEST_NS && unix_ns < LATEST_NS;
}

int64_t round_carrying(double exact, double *carried)
{
    int64_t whole = exact == floor(exact) ? (int64_t)exact : MAX(llrint(exact + *carried), 0);

    *carried += exact - (double)whole;
    return whole;
}
