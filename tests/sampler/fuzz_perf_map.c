/* libFuzzer target for a JIT's perf map, and the cleaning of its names. */
// clang-format off
/* fuzz-sources: client/profile/perf_map.c client/profile/generated_code.c client/profile/code_name.c client/base/array.c client/base/map.c client/own_thread.c */
// clang-format on
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/base/clock.h"
#include "client/profile/generated_code.h"
#include "client/profile/perf_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The file lives on through its descriptors. */
static FILE *make_map(void)
{
    char path[32];

    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    perf_map_open();

    FILE *map = fopen(path, "w");

    if (!map)
        abort();
    perf_map_read_until(now_ns());
    unlink(path);
    return map;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static FILE *map;
    char name[CODE_NAME_SIZE];

    if (!map)
        map = make_map();
    if (ftruncate(fileno(map), 0) != 0)
        abort();
    perf_map_follow();
    if (pwrite(fileno(map), data, size, 0) < 0)
        abort();
    if (memchr(name, '/', generated_code_name(0x10, now_ns(), name)) ||
        memchr(name, '/', generated_code_clean_name((const char *)data, size, name)))
        abort();
    return 0;
}
