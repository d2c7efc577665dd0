/* The text of a query's parameters: selectors, times and durations. */
#include "server/profile/selector.h"
#include "server/profile/time_text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    g_autoptr(Selector) selector = selector_parse(text, NULL);
    int64_t ns = 0;

    for (size_t i = 0; selector && i < selector->count; i++)
        matcher_matches(&selector->matchers[i], text);
    if (time_parse(text, &ns, NULL))
        g_free(time_format(ns));
    g_assert(!duration_parse(text, &ns, NULL) || ns >= 0);
    return 0;
}
