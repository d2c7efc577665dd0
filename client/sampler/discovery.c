#include "client/sampler/discovery.h"

#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "client/base/file.h"
#include "client/own_thread.h"
#include "client/sampler/threads.h"

/* A directory's links beyond its entries. */
#define OWN_LINKS 2

struct launch {
    void *(*_Atomic routine)(void *);
    void *argument;
};

/* Not allocated, so that a thread which never calls malloc() gets no arena for our sake. */
static struct launch launches[1024];

static int task_directory = -1;

/* The jump to the routine leaves no frame of ours in the thread's stacks. */
static void *announce_and_run(void *launch_pointer)
{
    struct launch *launch = launch_pointer;
    void *(*routine)(void *) = launch->routine;
    void *argument = launch->argument;
    int saved_errno = errno;

    launch->routine = NULL;
    threads_announce();
    errno = saved_errno;
    return routine(argument);
}

static struct launch *claim_launch(void *(*routine)(void *))
{
    for (size_t i = 0; i < sizeof launches / sizeof launches[0]; i++) {
        void *(*none)(void *) = NULL;

        if (!launches[i].routine &&
            atomic_compare_exchange_strong(&launches[i].routine, &none, routine))
            return &launches[i];
    }
    return NULL;
}

int discovery_create_thread(create_function *create, pthread_t *thread,
                            const pthread_attr_t *attributes, void *(*routine)(void *),
                            void *argument)
{
    struct launch *launch = own_thread_is_caller() ? NULL : claim_launch(routine);

    if (!launch)
        return create(thread, attributes, routine, argument);
    launch->argument = argument;

    int error = create(thread, attributes, announce_and_run, launch);

    if (error)
        launch->routine = NULL;
    return error;
}

void discovery_open(void)
{
    task_directory =
        own_thread_park_descriptor(open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

int discovery_open_file(uint32_t id, const char *name)
{
    char path[32];

    snprintf(path, sizeof path, "%u/%s", id, name);
    return openat(task_directory, path, O_RDONLY | O_CLOEXEC);
}

void discovery_read_name(uint32_t id, char *name, size_t capacity)
{
    char text[THREAD_NAME_SIZE];
    int file = discovery_open_file(id, "comm");

    if (file < 0)
        return;
    if (file_read_open(file, text, sizeof text))
        snprintf(name, capacity, "%.*s", (int)strlen(text) - 1, text);
    close(file);
}

static bool all_are_known(void)
{
    struct stat status;
    nlink_t known = 0;

    FOR_EACH_THREAD (thread)
        known += thread->stage == THREAD_LIVE;
    return fstat(task_directory, &status) != 0 || status.st_nlink == known + OWN_LINKS;
}

static bool meet(uint32_t id)
{
    char name[THREAD_NAME_SIZE] = "";

    if (!id || threads_find(id))
        return false;
    if (id == (uint32_t)gettid()) {
        threads_add_discovered(id, "", true);
        return false;
    }
    /* Until one of our own threads has its name, it can't be told from the host's. */
    if (own_thread_is_starting())
        return false;
    discovery_read_name(id, name, sizeof name);
    if (!name[0])
        return false;

    bool is_ours = strcmp(name, OWN_THREAD_NAME) == 0;

    threads_add_discovered(id, name, is_ours);
    return !is_ours;
}

bool discovery_scan(void)
{
    _Alignas(struct dirent64) char entries[4096];
    bool found = false;
    ssize_t size;

    if (all_are_known() || lseek(task_directory, 0, SEEK_SET) != 0)
        return false;
    while ((size = getdents64(task_directory, entries, sizeof entries)) > 0) {
        for (ssize_t at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);

            found |= meet(strtoul(entry->d_name, NULL, 10));
            at += entry->d_reclen;
        }
    }
    return found;
}
