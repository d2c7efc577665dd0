/* Difficult but legitimate programs, each of which checks by itself that nothing disturbed it.
 *
 * `host NAME` runs one, and `host --list` describes them all. An undisturbed host prints
 * "undisturbed", nothing else, and exits with 0. It keeps going for HOST_RUN_MS (200), and then for
 * as long as the file HOST_HOLD, if that is set, begins with a byte other than zero. */
#ifndef FIELDPROF_TESTS_HOSTS_HOST_H
#define FIELDPROF_TESTS_HOSTS_HOST_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

struct host {
    const char *name;
    void (*run)(void);

    /* Patterns for stacks, written "root;...;leaf". */
    const char *shows;  /* must reach the collector; by default a complete stack up to work() */
    const char *spools; /* must be delivered once the host has ended */
    const char *never;

    const char *setting; /* "NAME=VALUE", for the reporter */
    const char *network; /* "by name", "upload hangs" or "look-up hangs" */
    bool calls_reporter;
    struct host *next;
};

#define HOST(host_name, ...)                                                                       \
    static void host_name(void);                                                                   \
    __attribute__((constructor)) static void add_##host_name(void)                                 \
    {                                                                                              \
        static struct host host = {.name = #host_name, .run = host_name, __VA_ARGS__};             \
        host_add(&host);                                                                           \
    }                                                                                              \
    static void host_name(void)

void host_add(struct host *host);

/* The start of a pattern for a walk that reached its thread's first frame. */
#define COMPLETE "^(_start|_*clone3?|thread_start);"

#define LENGTH(array) (sizeof(array) / sizeof(array)[0])
#define NAMED_FRAME __attribute__((noinline))

/* After a call, keeps it from becoming a jump. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

/* Works in signal handlers too. */
#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
__attribute__((noreturn)) void fail(const char *file, int line, const char *condition);

/* For a host that doesn't return. The word stays in stdout's buffer, for exit() to flush. */
void declare_undisturbed(void);

/* Whether to keep going. Once false, it stays so. Works in signal handlers too. */
bool running(void);

uint64_t milliseconds(void);

/* Computes for about 0.1 ms, with no system call and next to no stack. */
void work(void);
void work_while_running(void);

/* Works until the calling thread has used this much more CPU time. */
void work_for(unsigned cpu_ms);

/* Sleeps, and checks that nothing cut the sleep short. */
void nap(unsigned microseconds);

pthread_t start_thread(void *(*routine)(void *), void *argument);
void *join(pthread_t thread);

/* Repeats `step` on that many threads, while the caller alternates it with work(). */
void hammer(unsigned thread_count, void (*step)(void));

/* Starts threads that repeat `step` until the process ends. */
void hammer_for_ever(unsigned thread_count, void (*step)(void));

/* Some malloc() and free(), of many sizes. */
void churn_heap(void);

/* Runs `body` in a forked child, which then calls exit(0). */
pid_t start_child(void (*body)(void));

/* The exit code, or 128 plus the signal. */
int await_child(pid_t child);

/* As main() found it, after any preloaded library's constructor. */
extern int errno_at_start;

/* 0, or what was given to the exec_stage() that started this program. */
extern unsigned stage;
__attribute__((noreturn)) void exec_stage(unsigned next_stage);

/* Calls `body` with about `bytes` of the calling thread's stack left. Not for the first thread. */
void with_stack_left(size_t bytes, void (*body)(void));

/* A mapping with an inaccessible page below it. */
char *map_stack(size_t size);

/* NAME is that of a file in ../plugins. */
void *open_plugin(const char *name);
void *find_in(void *plugin, const char *symbol);

/* Defined only where the reporter is linked. */
__attribute__((weak)) void start_linked_reporter(void);

#ifdef __cplusplus
}
#endif

#endif
