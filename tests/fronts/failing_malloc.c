/* Preloaded into a collector, this makes allocations fail when the test says so. */
#include "tests/fronts/failing_malloc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

void *glibc_malloc(size_t size) __asm__("__libc_malloc");
void *glibc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *glibc_realloc(void *memory, size_t size) __asm__("__libc_realloc");

static struct malloc_plan *plan;

__attribute__((constructor)) static void map_plan(void)
{
    int file = open(MALLOC_PLAN_FILE, O_RDWR | O_CLOEXEC);
    void *shared = mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

    if (shared == MAP_FAILED)
        abort();
    close(file);
    plan = shared;
}

static bool must_fail(void)
{
    long call = plan ? ++plan->calls : 0;

    if (!plan || call < plan->first_failure || call > plan->last_failure)
        return false;
    errno = ENOMEM;
    return true;
}

EXPORTED void *malloc(size_t size)
{
    return must_fail() ? NULL : glibc_malloc(size);
}

EXPORTED void *calloc(size_t count, size_t size)
{
    return must_fail() ? NULL : glibc_calloc(count, size);
}

EXPORTED void *realloc(void *memory, size_t size)
{
    return size && must_fail() ? NULL : glibc_realloc(memory, size);
}
