#include "client/delivery/libraries.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <locale.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "client/base/clock.h"
#include "client/own_library.h"

/* Debian's libcurl and what it links create four. */
#define RESERVED_KEY_COUNT 12

/* Loading takes about 10 ms. The limit is for a host that forks or exits from inside dlopen(). */
#define LOAD_WAIT_LIMIT_MS 1000

/* A block of this size never makes the heap grow: it is mapped apart, and unmapped when freed. Left
 * alone, malloc() raises the size as it goes, and a private libc's heap can't shrink. It would keep
 * the megabyte with which zstd compressed a backlog. */
#define LARGE_BLOCK_SIZE (128 * 1024)

enum library {
    LIBRARY_C,
    LIBRARY_CURL,
    LIBRARY_JANSSON,
    LIBRARY_ZSTD,
    LIBRARY_COUNT
};

static const char *const file_names[LIBRARY_COUNT] = {
    [LIBRARY_C] = "libc.so.6",
    [LIBRARY_CURL] = "libcurl.so.4",
    [LIBRARY_JANSSON] = "libjansson.so.4",
    [LIBRARY_ZSTD] = "libzstd.so.1",
};

static void *handles[LIBRARY_COUNT];
static struct libraries functions;
static bool ready;
static pthread_key_t reserved_keys[RESERVED_KEY_COUNT];
static size_t reserved_key_count;
static char *const no_variables[] = {NULL};

static atomic_bool entered;
static atomic_bool loading;
/* Forks under way, and exit, neither of which may meet a half-loaded library. */
static atomic_int load_holds;

#define PRIVATE_LIBC(name) ((__typeof__(name) *)dlsym(handles[LIBRARY_C], #name))

static void nap(void)
{
    struct timespec length = timespec_of(MILLISECOND);

    nanosleep(&length, NULL);
}

static void hold_loading(void)
{
    int cancel_state;

    load_holds++;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    for (int waited = 0; loading && waited < LOAD_WAIT_LIMIT_MS; waited++)
        nap();
    pthread_setcancelstate(cancel_state, NULL);
}

static void release_loading(void)
{
    load_holds--;
}

static void reset_in_child(void)
{
    /* The thread that was inside them may have held their locks: the child needs new copies. */
    if (entered) {
        for (int i = 0; i < LIBRARY_COUNT; i++)
            handles[i] = NULL;
        ready = false;
    }
    entered = false;
    loading = false;
    load_holds = 0;
}

static void watch_forks_and_exit(void)
{
    own_library_prepare();
    pthread_atfork(hold_loading, release_loading, reset_in_child);
    atexit(hold_loading);
}

static void begin_loading(void)
{
    for (loading = true; load_holds; loading = true) {
        loading = false;
        nap();
    }
}

/* Both libcs number their thread-specific keys from zero, yet keep the values in one array per
 * thread (glibc bug 24776). So the private one is left only numbers that we hold in the host's. */
static bool share_out_keys(void)
{
    __typeof__(pthread_key_create) *create = PRIVATE_LIBC(pthread_key_create);
    pthread_key_t key;

    for (; reserved_key_count < RESERVED_KEY_COUNT; reserved_key_count++)
        if (pthread_key_create(&reserved_keys[reserved_key_count], NULL) != 0)
            return false;
    while (create(&key, NULL) == 0)
        continue;
    for (size_t i = 0; i < RESERVED_KEY_COUNT; i++)
        PRIVATE_LIBC(pthread_key_delete)(reserved_keys[i]);
    return true;
}

static void prepare_thread(char *const *variables)
{
    /* The array grows on demand, and the host's libc will free it, so that one must allocate it. */
    for (size_t i = 0; i < RESERVED_KEY_COUNT && !ready; i++) {
        pthread_setspecific(reserved_keys[i], reserved_keys);
        pthread_setspecific(reserved_keys[i], NULL);
    }
    /* Sets up <ctype.h>, which a libc otherwise does only for threads that it started. */
    PRIVATE_LIBC(uselocale)(LC_GLOBAL_LOCALE);
    *PRIVATE_LIBC(environ) = (char **)variables;
}

static bool is_read_only_after_relocation(const struct link_map *library, uintptr_t page,
                                          size_t page_size)
{
    const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)library->l_addr;
    const ElfW(Phdr) *segments = (const ElfW(Phdr) *)(library->l_addr + header->e_phoff);

    for (size_t i = 0; i < header->e_phnum; i++)
        if (segments[i].p_type == PT_GNU_RELRO)
            return page + page_size <= library->l_addr + segments[i].p_vaddr + segments[i].p_memsz;
    return false;
}

/* exit() would run the destructors under an upload's feet, and in a forked child they would wait
 * for locks that no thread is left to release. They only free memory, so they needn't run. */
static void drop_destructors(const struct link_map *library)
{
    size_t page_size = getauxval(AT_PAGESZ);

    for (ElfW(Dyn) *entry = library->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        uintptr_t page = (uintptr_t)&entry->d_un & -page_size;

        if (entry->d_tag != DT_FINI_ARRAYSZ || !entry->d_un.d_val ||
            mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) != 0)
            continue;
        entry->d_un.d_val = 0;
        if (is_read_only_after_relocation(library, page, page_size))
            mprotect((void *)page, page_size, PROT_READ);
    }
}

static bool open_all(char *const *variables)
{
    struct link_map *first;
    Lmid_t namespace;
    bool opened = true;

    if (!handles[LIBRARY_C]) {
        handles[LIBRARY_C] = own_library_open(LM_ID_NEWLM, file_names[LIBRARY_C]);
        if (!handles[LIBRARY_C])
            return false;
        /* An arena for our thread would take another 64 MB of the host's address space. */
        PRIVATE_LIBC(mallopt)(M_ARENA_MAX, 1);
        PRIVATE_LIBC(mallopt)(M_MMAP_THRESHOLD, LARGE_BLOCK_SIZE);
        if (!share_out_keys()) {
            dlclose(handles[LIBRARY_C]);
            handles[LIBRARY_C] = NULL;
            return false;
        }
    }
    if (dlinfo(handles[LIBRARY_C], RTLD_DI_LMID, &namespace) != 0 ||
        dlinfo(handles[LIBRARY_C], RTLD_DI_LINKMAP, &first) != 0)
        return false;
    prepare_thread(variables);
    for (int i = 0; i < LIBRARY_COUNT && opened; i++) {
        if (!handles[i])
            handles[i] = own_library_open(namespace, file_names[i]);
        opened = handles[i] != NULL;
    }
    for (const struct link_map *library = first; library; library = library->l_next)
        drop_destructors(library);
    return opened;
}

static bool find_functions(void)
{
    bool found = true;

#define FIND(library, name) found = found && (functions.name = dlsym(handles[library], #name));
    LIBRARY_FUNCTIONS(FIND)
#undef FIND
    return found;
}

const struct libraries *libraries_enter(char *const *variables, char *why, size_t why_size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, watch_forks_and_exit);
    entered = true;
    if (ready) {
        prepare_thread(variables);
        return &functions;
    }

    begin_loading();
    ready = open_all(variables) && find_functions();
    loading = false;
    ready = ready && functions.curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
    if (ready)
        return &functions;

    const char *cause = dlerror();

    snprintf(why, why_size, "%s", cause ? cause : "libcurl could not be set up");
    libraries_leave();
    return NULL;
}

void libraries_leave(void)
{
    if (handles[LIBRARY_C])
        *PRIVATE_LIBC(environ) = (char **)no_variables;
    entered = false;
}
