#include "client/own_library.h"

#include <link.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client/base/clock.h"
#include "client/base/file.h"
#include "client/own_thread.h"

/* libcurl and all that it links map about 25 MB. */
#define HEADROOM ((size_t)32 << 20)

/* No lock that a load needs is held this long by a thread that will let go of it. */
#define STUCK_AFTER SECOND

/* The loader's private state. Only their kind and owner tell where in it its locks are. */
static char *loader_state;
static size_t loader_state_size;

/* The loader ends the process if memory runs out late in a load, and so may a constructor. */
static bool has_headroom(void)
{
    void *trial = mmap(NULL, HEADROOM, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    return trial != MAP_FAILED && munmap(trial, HEADROOM) == 0;
}

/* One of the loader's locks whose owner passes the test, or NULL. */
static pthread_mutex_t *find_held_lock(bool (*is_owner)(uint32_t thread))
{
    for (size_t at = 0; at + sizeof(pthread_mutex_t) <= loader_state_size; at += sizeof(void *)) {
        pthread_mutex_t *mutex = (pthread_mutex_t *)(loader_state + at);

        if (mutex->__data.__kind == PTHREAD_MUTEX_RECURSIVE && mutex->__data.__lock &&
            mutex->__data.__count && is_owner(mutex->__data.__owner))
            return mutex;
    }
    return NULL;
}

static bool is_caller(uint32_t thread)
{
    return thread == (uint32_t)gettid();
}

/* When malloc() fails in the middle of a load, glibc 2.36 can return with its lock held, and the
 * host's exit() would wait for ever. */
static void release_leaked_locks(void)
{
    for (pthread_mutex_t *mutex; (mutex = find_held_lock(is_caller));)
        pthread_mutex_unlock(mutex);
}

static bool waits_for_a_lock(uint32_t thread)
{
    char text[64];

    snprintf(text, sizeof text, "/proc/self/task/%u/syscall", thread);
    return file_read(text, text, sizeof text) && strtol(text, NULL, 10) == SYS_futex;
}

/* exit() takes the loader's lock. A load of ours never lets go of that if it waits for a lock of
 * the exiting thread's, such as an interrupted malloc()'s, or if its thread stayed in the parent of
 * _Fork(). The lock then passes to the caller, which can take it again. */
static void take_over_stuck_locks(void)
{
    uint64_t cpu_ns = 0;
    uint64_t ran_at_ns = 0;
    int cancel_state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    for (pthread_mutex_t *mutex; (mutex = find_held_lock(own_thread_has_id));) {
        int owner = mutex->__data.__owner;
        uint64_t before_ns = cpu_ns;

        if (!own_thread_has_id(owner))
            continue;
        cpu_ns = clock_ns(thread_cpu_clock(owner));
        if (cpu_ns != before_ns)
            ran_at_ns = now_ns();
        if (!cpu_ns || (now_ns() - ran_at_ns >= STUCK_AFTER && waits_for_a_lock(owner)))
            mutex->__data.__owner = gettid();
        else
            usleep(MILLISECOND / MICROSECOND);
    }
    pthread_setcancelstate(cancel_state, NULL);
}

static void watch_exit(void)
{
    const ElfW(Sym) *symbol = NULL;
    Dl_info found;

    loader_state = dlsym(RTLD_DEFAULT, "_rtld_global");
    if (loader_state && dladdr1(loader_state, &found, (void **)&symbol, RTLD_DL_SYMENT) && symbol)
        loader_state_size = symbol->st_size;
    atexit(take_over_stuck_locks);
}

void own_library_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, watch_exit);
}

void *own_library_open(Lmid_t namespace, const char *name)
{
    own_library_prepare();

    void *library = has_headroom() ? dlmopen(namespace, name, RTLD_NOW) : NULL;

    if (!library)
        release_leaked_locks();
    return library;
}
