/* Names of versions and of functions, and sizes. An input is up to three of them, a line each. */
#include "server/analysis/version_order.h"
#include "server/api/request.h"
#include "server/profile/function_name.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_order(char **names)
{
    for (char **first = names; *first; first++) {
        for (char **second = names; *second; second++) {
            bool before = version_compare(*first, *second) < 0;

            g_assert(before == (version_compare(*second, *first) > 0));
            for (char **third = names; before && *third; third++)
                g_assert(version_compare(*second, *third) > 0 ||
                         version_compare(*first, *third) < 0);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    g_auto(GStrv) names = g_strsplit(text ?: "", "\n", 3);
    g_autoptr(GHashTable) parameters = parameters_new();

    check_order(names);
    for (char **name = names; *name; name++) {
        g_autofree char *brief = function_brief(*name);
        size_t bytes = 0;

        g_assert(function_is_meant(brief, *name));
        version_has_order(*name);
        parameters_set(parameters, "size", *name);
        request_size(&(struct api_request){.parameters = parameters}, "size", &bytes, NULL);
    }
    return 0;
}
