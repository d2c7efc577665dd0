/* What the fuzz targets share: whatever is read and found valid must be writable too. */
#ifndef FIELDPROF_TESTS_FORMATS_FUZZ_H
#define FIELDPROF_TESTS_FORMATS_FUZZ_H

#include "server/formats/import.h"
#include "server/formats/writers.h"
#include "server/profile/validate.h"

#define FUZZ_LIMIT_BYTES (1 << 20)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Whatever we write, we must read. Folded stacks can start like any format, so they need naming. */
static inline void fuzz_read_back(const char *format, GBytes *written)
{
    g_autoptr(GBytes) bytes = written;
    g_autoptr(GError) error = NULL;
    g_autoptr(Import) import = bytes ? import_read(bytes, format, 0, &error) : NULL;

    if (bytes && !import)
        g_error("our own output was refused: %s", error->message);
}

static inline int fuzz_check(const struct import *import, const GError *error)
{
    g_assert(!import != !error);
    for (guint i = 0; import && i < import->profiles->len; i++) {
        struct profile *profile = import->profiles->pdata[i];

        if (profile_validate(profile, NULL) && import->from_reporter)
            fuzz_read_back(NULL, wire_write(&profile, 1, 0, NULL));
    }
    return 0;
}

static inline int fuzz_format(const char *format, const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) bytes = g_bytes_new_static(data, size);
    g_autoptr(GError) error = NULL;
    g_autoptr(Import) import = import_read(bytes, format, FUZZ_LIMIT_BYTES, &error);

    return fuzz_check(import, error);
}

#endif
