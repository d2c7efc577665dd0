/* What many hosts do alike. */
#include <alloca.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/hosts/programs/host.h"

#define WORK_ROUNDS 100000
#define MOST_HAMMERS 8

static uint64_t microseconds_on(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

uint64_t milliseconds(void)
{
    return microseconds_on(CLOCK_MONOTONIC) / 1000;
}

NAMED_FRAME void work(void)
{
    uint64_t value = 1;

    for (unsigned i = 0; i < WORK_ROUNDS; i++) {
        value = value * value + i;
        __asm__ volatile("" : "+r"(value));
    }
}

void work_while_running(void)
{
    while (running())
        work();
}

void work_for(unsigned cpu_ms)
{
    uint64_t end = microseconds_on(CLOCK_THREAD_CPUTIME_ID) + cpu_ms * 1000;

    while (microseconds_on(CLOCK_THREAD_CPUTIME_ID) < end)
        work();
}

void nap(unsigned microseconds)
{
    uint64_t start = microseconds_on(CLOCK_MONOTONIC);

    CHECK(usleep(microseconds) == 0);
    CHECK(microseconds_on(CLOCK_MONOTONIC) - start >= microseconds);
}

pthread_t start_thread(void *(*routine)(void *), void *argument)
{
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, routine, argument) == 0);
    return thread;
}

void *join(pthread_t thread)
{
    void *result;

    CHECK(pthread_join(thread, &result) == 0);
    return result;
}

static void *repeat_while_running(void *step)
{
    while (running())
        ((void (*)(void))step)();
    return NULL;
}

void hammer(unsigned thread_count, void (*step)(void))
{
    pthread_t threads[MOST_HAMMERS];

    CHECK(thread_count <= MOST_HAMMERS);
    for (unsigned i = 0; i < thread_count; i++)
        threads[i] = start_thread(repeat_while_running, step);
    while (running()) {
        step();
        work();
    }
    for (unsigned i = 0; i < thread_count; i++)
        join(threads[i]);
}

__attribute__((noreturn)) static void *repeat_for_ever(void *step)
{
    for (;;)
        ((void (*)(void))step)();
}

void hammer_for_ever(unsigned thread_count, void (*step)(void))
{
    while (thread_count--)
        start_thread(repeat_for_ever, step);
}

void churn_heap(void)
{
    char *volatile blocks[64];

    for (size_t i = 0; i < LENGTH(blocks); i++) {
        blocks[i] = malloc((size_t)24 << i % 14);
        CHECK(blocks[i]);
        blocks[i][0] = (char)i;
    }
    for (size_t i = 0; i < LENGTH(blocks); i++) {
        CHECK(blocks[i][0] == (char)i);
        free(blocks[i]);
    }
}

pid_t start_child(void (*body)(void))
{
    pid_t child = fork();

    CHECK(child >= 0);
    if (child == 0) {
        body();
        exit(0);
    }
    return child;
}

int await_child(pid_t child)
{
    int status;

    CHECK(waitpid(child, &status, 0) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void with_stack_left(size_t bytes, void (*body)(void))
{
    pthread_attr_t attributes;
    void *lowest;
    size_t size;

    CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
    pthread_attr_getstack(&attributes, &lowest, &size);
    pthread_attr_destroy(&attributes);

    char *filler = alloca((char *)__builtin_frame_address(0) - (char *)lowest - bytes);

    body();
    __asm__ volatile("" : : "r"(filler) : "memory");
}

char *map_stack(size_t size)
{
    size_t guard = getpagesize();
    char *pages = mmap(NULL, guard + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    CHECK(pages != MAP_FAILED);
    CHECK(mprotect(pages + guard, size, PROT_READ | PROT_WRITE) == 0);
    return pages + guard;
}

void *open_plugin(const char *name)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, TOP_BUILD_DIR "/tests/hosts/plugins/.libs/%s.so", name);

    void *plugin = dlopen(path, RTLD_NOW);

    if (!plugin)
        fail(__FILE__, __LINE__, dlerror());
    return plugin;
}

void *find_in(void *plugin, const char *symbol)
{
    void *found = dlsym(plugin, symbol);

    CHECK(found);
    return found;
}
