/* Hosts that run short of something. */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "tests/hosts/programs/host.h"

static rlim_t set_limit(int resource, rlim_t value)
{
    struct rlimit limit;

    CHECK(getrlimit(resource, &limit) == 0);
    CHECK(setrlimit(resource, &(struct rlimit){value, limit.rlim_max}) == 0);
    return limit.rlim_cur;
}

HOST(read_only_spool, .setting = "FIELDPROF_SPOOL=/proc/self/spool")
{
    work_while_running();
}

HOST(spool_at_its_cap, .setting = "FIELDPROF_SPOOL_BYTES=8192", .network = "upload hangs")
{
    work_while_running();
    work_for(200);
}

/* Every write to a file fails as on a full disk, and also raises SIGXFSZ. */
HOST(full_disk)
{
    set_limit(RLIMIT_FSIZE, 0);
    work_while_running();
}

HOST(disk_fills_in_mid_file)
{
    set_limit(RLIMIT_FSIZE, 100);
    work_while_running();
}

/* Returns a chain of all the memory that there was. */
static void **exhaust_heap(void)
{
    void **chain = NULL;

    for (size_t size = 1 << 20; size >= sizeof *chain; size /= 2) {
        for (void **block; (block = malloc(size)); chain = block)
            *block = chain;
    }
    return chain;
}

static void free_chain(void **chain)
{
    for (void **next; chain; chain = next) {
        next = *chain;
        free(chain);
    }
}

NAMED_FRAME static void after_the_shortage(void)
{
    work_while_running();
    KEEP_FRAME();
}

/* With one arena, every thread's malloc() fails. Each round finds the profiler further on. */
HOST(out_of_memory, .shows = COMPLETE ".*;after_the_shortage;.*work$",
     .setting = "MALLOC_ARENA_MAX=1")
{
    for (int round = 0; round < 4; round++) {
        rlim_t before = set_limit(RLIMIT_AS, 0);
        void **chain = exhaust_heap();

        work_for(60);
        free_chain(chain);
        set_limit(RLIMIT_AS, before);
        work_for(5);
    }
    after_the_shortage();
}

HOST(exits_out_of_memory, .setting = "MALLOC_ARENA_MAX=1")
{
    declare_undisturbed();
    work_while_running();
    set_limit(RLIMIT_AS, 0);
    exhaust_heap();
    work_for(20);
    exit(0);
}

/* glibc reserves 64 MB for each thread that allocates, a profiler's too, and briefly twice that. */
HOST(small_address_space)
{
    const size_t needed = 64 << 20;

    if (!stage) {
        set_limit(RLIMIT_AS, 5 * needed);
        exec_stage(1);
    }
    work_while_running();
    CHECK(mmap(NULL, needed, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
}

static void work_briefly(void)
{
    work_for(20);
}

/* No timer can be made. The time must show all the same. */
HOST(no_pending_signals_allowed, .shows = "^\\[unsampled\\]|;work$")
{
    if (!stage) {
        set_limit(RLIMIT_SIGPENDING, 0);
        exec_stage(1);
    }
    hammer(1, work_briefly);
}
