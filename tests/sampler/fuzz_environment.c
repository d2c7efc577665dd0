/* libFuzzer target for the reporter's variables. An input is NAME=VALUE for each, less the prefix
 * FIELDPROF_, and parted by NUL. The settings are only read: nothing is sent or spooled. */
// clang-format off
/* fuzz-sources: client/reporter/config.c client/delivery/settings.c client/profile/labels.c client/markers/switches.c client/markers/names.c client/base/array.c client/base/random.c client/base/variable.c client/base/wakeup.c */
// clang-format on
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/delivery/settings.h"
#include "client/markers/switches.h"
#include "client/profile/labels.h"
#include "client/reporter/config.h"

#define MOST_VARIABLES 32

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_environment(void)
{
    struct start_request request;
    struct settings *settings = NULL;
    const struct config *config = &request.config;

    if ((config_read(NULL, &request) != 0) != (request.fault != NULL) ||
        !(config->hz >= 0 && config->duty >= 0 && config->duty <= 1))
        abort();
    if (settings_new(&request.delivery, &settings) == 0 &&
        (strpbrk(settings->product_folder, "./") || (settings->key && strchr(settings->key, '\n'))))
        abort();
    settings_free(settings);
    if (request.labels)
        labels_set_lines(request.labels);
    switches_read(getenv("FIELDPROF_MARKERS"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *variables[MOST_VARIABLES + 1] = {0};
    char **own = environ;
    size_t count = 0;

    for (size_t at = 0, length; at < size && count < MOST_VARIABLES; at += length + 1) {
        length = strnlen((const char *)data + at, size - at);

        char *text = strndup((const char *)data + at, length);

        if (asprintf(&variables[count++], "FIELDPROF_%s", text) < 0)
            abort();
        free(text);
    }
    environ = variables;
    read_environment();
    environ = own;
    while (count)
        free(variables[--count]);
    return 0;
}
