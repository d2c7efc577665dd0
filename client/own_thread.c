#include "client/own_thread.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "client/base/clock.h"
#include "client/base/futex.h"

#define MOST_THREADS 32
/* However many descriptors the host asks for, sampling and sending each find a thread. */
#define RESERVED_THREADS 2
#define STACK_SIZE (512 * 1024)
#define FIRST_PARKED_DESCRIPTOR 16

/* Among the flags that glibc keeps for each thread. */
#define GLIBC_IS_EXITING 0x10
#define GLIBC_OWES_SETUID 0x40

enum stage {
    STAGE_FREE,
    STAGE_STARTING,
    STAGE_RUNNING,
};

struct own_thread {
    atomic_uint stage;
    atomic_uint id;
    void (*run)(void *);
    void *argument;
    char *stack; /* mapped once, and kept for the next thread */
    pthread_t handle;
    int keep_descriptor;
    bool has_handle; /* of a thread that has ended */
};

static struct own_thread threads[MOST_THREADS];
static _Atomic uint64_t ended_cpu_ns;
static _Thread_local bool is_own;

/* glibc runs exit() on the thread that brings this count to zero. Ours are left out of it, so that
 * it is the host's last thread, with the host's descriptors, that flushes the host's output. */
static atomic_uint *_Atomic glibc_thread_count;

/* glibc describes that word of flags to debuggers. */
static const struct {
    uint32_t bits;
    uint32_t count;
    uint32_t offset;
} * _Atomic glibc_flags_field;

/* Includes the host's thread-local variables, which come out of every stack. */
static size_t (*_Atomic least_stack_size)(const pthread_attr_t *);

static bool make_table_private(int keep)
{
    if (close_range(keep + 1, ~0U, CLOSE_RANGE_UNSHARE) != 0)
        return false;
    if (keep > 0)
        close_range(0, keep - 1, 0);

    /* A library that prints must not hit a spool file. A sandbox may have no /dev/null. */
    int filler = open("/dev/null", O_RDWR);

    if (filler < 0)
        filler = eventfd(0, EFD_NONBLOCK);
    while (filler >= 0 && filler <= STDERR_FILENO)
        filler = dup(filler);
    if (filler >= 0)
        close(filler);
    return true;
}

/* setuid() and its kin signal each thread that isn't flagged as exiting, and wait for its handler.
 * The kernel accepts a signal for a thread that is already on its way out, and never runs that. */
static void withdraw_from_setuid(void)
{
    atomic_uint *flags = (atomic_uint *)(pthread_self() + glibc_flags_field->offset);

    *flags |= GLIBC_IS_EXITING;
    for (unsigned seen; (seen = *flags) & GLIBC_OWES_SETUID;)
        futex_wait(flags, seen, now_ns() + MILLISECOND);
}

static void *thread_main(void *argument)
{
    struct own_thread *thread = argument;
    bool is_private = make_table_private(thread->keep_descriptor);

    is_own = true;
    prctl(PR_SET_NAME, OWN_THREAD_NAME);
    thread->id = gettid();
    thread->stage = STAGE_RUNNING;
    futex_wake(&thread->stage);
    if (is_private)
        thread->run(thread->argument);
    withdraw_from_setuid();
    thread->id = 0;
    thread->has_handle = true;
    ended_cpu_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID);
    thread->stage = STAGE_FREE;
    /* A return would go through glibc's count. The slot's next user joins this thread. */
    syscall(SYS_exit, 0);
    return NULL;
}

static struct own_thread *claim_thread(size_t first)
{
    for (struct own_thread *thread = threads + first; thread < threads + MOST_THREADS; thread++) {
        unsigned expected = STAGE_FREE;

        if (atomic_compare_exchange_strong(&thread->stage, &expected, STAGE_STARTING))
            return thread;
    }
    return NULL;
}

/* Our threads end without clearing their thread-specific values, which glibc would leave to
 * whichever thread got the stack next from its cache. So the stacks are ours. */
static char *new_stack(size_t size)
{
    size_t guard = getpagesize();
    char *pages = mmap(NULL, guard + size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);

    if (pages == MAP_FAILED)
        return NULL;
    mprotect(pages, guard, PROT_NONE);
    return pages + guard;
}

static int create(struct own_thread *thread)
{
    pthread_attr_t attributes;
    sigset_t all;
    sigset_t before;

    if (thread->has_handle)
        pthread_join(thread->handle, NULL);
    thread->has_handle = false;
    pthread_attr_init(&attributes);

    size_t size = STACK_SIZE + least_stack_size(&attributes);

    if (!thread->stack && !(thread->stack = new_stack(size)))
        return ENOMEM;
    pthread_attr_setstack(&attributes, thread->stack, size);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    is_own = true;
    int error = pthread_create(&thread->handle, &attributes, thread_main, thread);
    is_own = false;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return error;
}

int own_thread_start(void (*run)(void *), void *argument, int keep_descriptor)
{
    /* A new thread is in glibc's count for a moment. The caller keeps that from being the last. */
    if (is_own)
        return -EPERM;
    if (!glibc_thread_count) {
        least_stack_size = dlsym(RTLD_DEFAULT, "__pthread_get_minstack");
        glibc_flags_field = dlsym(RTLD_DEFAULT, "_thread_db_pthread_cancelhandling");
        glibc_thread_count = dlsym(RTLD_DEFAULT, "__nptl_nthreads");
    }
    if (!glibc_thread_count || !least_stack_size || !glibc_flags_field ||
        close_range(~0U, ~0U, 0) != 0)
        return -ENOSYS;

    struct own_thread *thread = claim_thread(keep_descriptor >= 0 ? RESERVED_THREADS : 0);

    if (!thread)
        return -EAGAIN;
    thread->run = run;
    thread->argument = argument;
    thread->keep_descriptor = keep_descriptor;

    int error = create(thread);

    if (error) {
        thread->stage = STAGE_FREE;
        return -error;
    }
    atomic_fetch_sub(glibc_thread_count, 1);
    while (keep_descriptor >= 0 && thread->stage == STAGE_STARTING)
        futex_wait(&thread->stage, STAGE_STARTING, NEVER);
    return 0;
}

bool own_thread_is_caller(void)
{
    return is_own;
}

bool own_thread_has_id(uint32_t id)
{
    for (size_t i = 0; id && i < MOST_THREADS; i++)
        if (threads[i].id == id)
            return true;
    return false;
}

bool own_thread_is_starting(void)
{
    for (size_t i = 0; i < MOST_THREADS; i++)
        if (threads[i].stage == STAGE_STARTING)
            return true;
    return false;
}

uint64_t own_thread_cpu_ns(void)
{
    uint64_t total = ended_cpu_ns;

    for (size_t i = 0; i < MOST_THREADS; i++) {
        uint32_t id = threads[i].id;

        if (id)
            total += clock_ns(thread_cpu_clock(id));
    }
    return total;
}

int own_thread_park_descriptor(int descriptor)
{
    int parked = descriptor < 0 ? -1 : fcntl(descriptor, F_DUPFD, FIRST_PARKED_DESCRIPTOR);

    if (parked < 0)
        return descriptor;
    close(descriptor);
    return parked;
}

void own_thread_after_fork(void)
{
    for (size_t i = 0; i < MOST_THREADS; i++) {
        threads[i].stage = STAGE_FREE;
        threads[i].id = 0;
        threads[i].has_handle = false;
    }
    ended_cpu_ns = 0;
}
