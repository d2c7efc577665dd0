#include "client/own_library.h"

#include <link.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <unistd.h>

/* libcurl and all that it links map about 25 MB. */
#define HEADROOM ((size_t)32 << 20)

/* The loader ends the process if memory runs out late in a load, and so may a constructor. */
static bool has_headroom(void)
{
    void *trial = mmap(NULL, HEADROOM, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    return trial != MAP_FAILED && munmap(trial, HEADROOM) == 0;
}

static bool is_held_by_caller(const pthread_mutex_t *mutex)
{
    return mutex->__data.__kind == PTHREAD_MUTEX_RECURSIVE && mutex->__data.__lock &&
           mutex->__data.__count == 1 && mutex->__data.__owner == gettid();
}

/* When malloc() fails in the middle of a load, glibc 2.36 can return with its lock held, and the
 * host's exit() would wait for ever. Only the lock's owner field tells where it is. */
static void release_leaked_locks(char *state)
{
    const ElfW(Sym) *symbol = NULL;
    Dl_info found;

    if (!state || !dladdr1(state, &found, (void **)&symbol, RTLD_DL_SYMENT) || !symbol)
        return;
    for (size_t at = 0; at + sizeof(pthread_mutex_t) <= symbol->st_size; at += sizeof(void *))
        if (is_held_by_caller((pthread_mutex_t *)(state + at)))
            pthread_mutex_unlock((pthread_mutex_t *)(state + at));
}

void *own_library_open(Lmid_t namespace, const char *name)
{
    /* Now, because dlsym() would wipe the load's error. */
    char *loader_state = dlsym(RTLD_DEFAULT, "_rtld_global");
    void *library = has_headroom() ? dlmopen(namespace, name, RTLD_NOW) : NULL;

    if (!library)
        release_leaked_locks(loader_state);
    return library;
}
