/* libFuzzer target for the names in a spool's folder. The input is those names, a line each. */
// clang-format off
/* fuzz-sources: client/delivery/spool.c client/delivery/folder.c client/delivery/losses.c client/delivery/envelope.c client/delivery/settings.c client/base/array.c */
// clang-format on
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/delivery/folder.h"
#include "client/delivery/spool.h"

#define SPOOL_BYTES 4096

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct settings *make_settings(void)
{
    char path[PATH_MAX];
    struct delivery_options options = {
        .product = "fuzz", .spool = path, .spool_bytes = SPOOL_BYTES};
    struct settings *settings;

    snprintf(path, sizeof path, "%s.folder", program_invocation_name);
    if (settings_new(&options, &settings) != 0)
        abort();
    return settings;
}

static void remove_file(int folder, const char *name, void *context)
{
    (void)context;
    unlinkat(folder, name, 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint8_t id[WIRE_PROFILE_ID_SIZE];
    static struct settings *settings;
    char *text = strndup((const char *)data, size);

    settings = settings ? settings : make_settings();

    int folder = folder_open_collector(settings, true);

    for (char *rest = text, *name; (name = strsep(&rest, "\n/"));)
        folder_write(folder, name, NULL, 0);
    if (spool_put(settings, id, id, sizeof id, false) != 0)
        abort();

    struct spool_listing listing = spool_list(folder);

    if (!listing.entries.count)
        abort();
    for (size_t i = 0; i < listing.entries.count; i++)
        if (!spool_discard(folder, &listing.entries.items[i], LOSS_REFUSED))
            abort();
    folder_visit(folder, remove_file, NULL);
    losses_take();
    close(folder);
    array_free(&listing.entries);
    free(text);
    return 0;
}
