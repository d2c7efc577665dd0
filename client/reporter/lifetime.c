#include "client/reporter/lifetime.h"

#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/markers/hooks.h"
#include "client/own_thread.h"
#include "client/reporter/reporter.h"
#include "client/reporter/wishes.h"
#include "client/sampler/discovery.h"
#include "client/sampler/fast_rate.h"
#include "client/sampler/imports.h"
#include "client/sampler/wait_kind.h"
#include "client/unwind/inside.h"
#include "client/unwind/loader_gate.h"

/* libc's own function behind one of the hooks below. */
#define ORIGINAL(name) ((__typeof__(name) *)hooks[HOOK_##name].original)

// clang-format off
#define FOR_EACH_HOOK(X) \
    X(pthread_create) X(fork) X(dlclose) X(_exit) X(_Exit) \
    X(execve) X(execv) X(execvp) X(execvpe) X(fexecve) X(execl) X(execlp) X(execle)
// clang-format on

#define NUMBER(name) HOOK_##name,
enum {
    FOR_EACH_HOOK(NUMBER) HOOK_COUNT
};

static struct import hooks[HOOK_COUNT];
static bool is_hooked;
static bool was_forked;
static void (*resume_in_child)(void);
static _Thread_local bool is_in_fork_hook;

/* SIGNAL CONTEXT, and in a child of vfork(), as all that ends a program may be. */
static void ask_before_end(enum request request)
{
    int saved_errno = errno;

    if (wishes.is_on && reporter_is_here() && !own_thread_is_caller()) {
        loader_gate_set_ending(true);
        if (request == REQUEST_FINISH)
            delivery_exiting();
        reporter_ask(request);
        loader_gate_set_ending(false);
    }
    errno = saved_errno;
}

static void finish(void)
{
    ask_before_end(REQUEST_FINISH);
}

static void before_fork(void)
{
    int saved_errno = errno;

    inside_start();
    loader_gate_before_fork();
    errno = saved_errno;
}

static void in_parent(void)
{
    loader_gate_after_fork(false);
}

static void in_child(void)
{
    int saved_errno = errno;

    loader_gate_after_fork(true);
    was_forked = true;
    own_thread_after_fork();
    reporter_after_fork();
    markers_after_fork();
    if (!is_in_fork_hook)
        resume_in_child();
    errno = saved_errno;
}

/* Starting a thread allocates, so it is best left until the handlers of the host's allocator have
 * run, which may come after ours. */
static pid_t on_fork(void)
{
    is_in_fork_hook = true;

    pid_t child = ORIGINAL(fork)();
    int saved_errno = errno;

    is_in_fork_hook = false;
    if (child == 0)
        resume_in_child();
    errno = saved_errno;
    return child;
}

static int on_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                             void *(*routine)(void *), void *argument)
{
    if (!wishes.is_on)
        return ORIGINAL(pthread_create)(thread, attributes, routine, argument);
    return discovery_create_thread(ORIGINAL(pthread_create), thread, attributes, routine, argument);
}

static int on_dlclose(void *library)
{
    fast_rate_note_unloading();
    return ORIGINAL(dlclose)(library);
}

static void on__exit(int status)
{
    finish();
    ORIGINAL(_exit)(status);
}

static void on__Exit(int status)
{
    finish();
    ORIGINAL(_Exit)(status);
}

/* An exec may fail, so the window stays open. */
#define EXEC(name, ...) (ask_before_end(REQUEST_CHECKPOINT), ORIGINAL(name)(__VA_ARGS__))

static int on_execve(const char *path, char *const *arguments, char *const *environment)
{
    return EXEC(execve, path, arguments, environment);
}

static int on_execv(const char *path, char *const *arguments)
{
    return EXEC(execv, path, arguments);
}

static int on_execvp(const char *file, char *const *arguments)
{
    return EXEC(execvp, file, arguments);
}

static int on_execvpe(const char *file, char *const *arguments, char *const *environment)
{
    return EXEC(execvpe, file, arguments, environment);
}

static int on_fexecve(int descriptor, char *const *arguments, char *const *environment)
{
    return EXEC(fexecve, descriptor, arguments, environment);
}

static int exec_list(int hook, const char *path, const char *first, va_list rest)
{
    size_t count = 1;
    va_list counted;

    va_copy(counted, rest);
    for (const char *argument = first; argument; argument = va_arg(counted, const char *))
        count++;
    va_end(counted);

    char **arguments = alloca(count * sizeof *arguments);

    for (size_t i = 0; i < count; i++)
        arguments[i] = i ? va_arg(rest, char *) : (char *)first;
    if (hook == HOOK_execle)
        return on_execve(path, arguments, va_arg(rest, char **));
    return hook == HOOK_execlp ? on_execvp(path, arguments) : on_execv(path, arguments);
}

#define DEFINE_EXEC_LIST(name)                                                                     \
    static int on_##name(const char *path, const char *first, ...)                                 \
    {                                                                                              \
        va_list rest;                                                                              \
                                                                                                   \
        va_start(rest, first);                                                                     \
        int result = exec_list(HOOK_##name, path, first, rest);                                    \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

DEFINE_EXEC_LIST(execl)
DEFINE_EXEC_LIST(execlp)
DEFINE_EXEC_LIST(execle)

#define DESCRIBE(function) {.name = #function, .replacement = on_##function},
static struct import hooks[HOOK_COUNT] = {FOR_EACH_HOOK(DESCRIBE)};

/* A plugin that holds the static library must outlive our threads and our signal handler. */
static void pin_own_module(void)
{
    struct dl_find_object object;

    if (_dl_find_object(hooks, &object) == 0 && object.dlfo_link_map->l_name[0])
        dlopen(object.dlfo_link_map->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

void lifetime_watch(void (*resume)(void))
{
    if (resume_in_child)
        return;
    resume_in_child = resume;
    pin_own_module();
    inside_start();
    pthread_atfork(before_fork, in_parent, in_child);
    atexit(finish);
    at_quick_exit(finish);
    wait_kind_start();
    imports_resolve(hooks, HOOK_COUNT);
}

/* A forked child may have caught the loader's lock taken, so it makes do with what it inherited. */
void lifetime_hook(void)
{
    if (!is_hooked && !was_forked)
        imports_redirect(hooks, HOOK_COUNT);
    is_hooked = true;
}

void lifetime_unhook(void)
{
    if (is_hooked && !was_forked)
        imports_restore(hooks, HOOK_COUNT);
    is_hooked = false;
}
