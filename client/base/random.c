#include "client/base/random.h"

#include <stdatomic.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "client/base/clock.h"

static uint64_t seed;
static _Atomic uint64_t counter;

/* Early in a boot, and in some sandboxes, the kernel gives nothing. */
static void mix_in_entropy(void *bytes, size_t size)
{
    syscall(SYS_getrandom, bytes, size, GRND_NONBLOCK);
}

void random_seed(void)
{
    uint64_t parts[] = {0, clock_ns(CLOCK_REALTIME), now_ns(), getpid(), getauxval(AT_RANDOM)};

    mix_in_entropy(&parts[0], sizeof parts[0]);
    seed = XXH3_64bits(parts, sizeof parts);
}

uint64_t random_next(void)
{
    uint64_t parts[] = {seed, counter++};

    return XXH3_64bits(parts, sizeof parts);
}

void random_id(uint8_t *id, size_t size)
{
    for (size_t i = 0; i < size; i++)
        id[i] = random_next();
    mix_in_entropy(id, size);
}
