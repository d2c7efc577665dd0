/* The public functions. Each leaves errno alone, and none is a cancellation point. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "client/base/wakeup.h"
#include "client/profile/generated_code.h"
#include "client/profile/labels.h"
#include "client/reporter/control.h"
#include "client/reporter/reporter.h"
#include "client/reporter/wishes.h"
#include "client/sampler/threads.h"

struct host_state {
    int error_number;
    int cancel_state;
};

static struct host_state enter(void)
{
    struct host_state state = {.error_number = errno};

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state.cancel_state);
    return state;
}

static void leave(const struct host_state *state)
{
    pthread_setcancelstate(state->cancel_state, NULL);
    errno = state->error_number;
}

#define KEEP_HOST_STATE                                                                            \
    const struct host_state kept __attribute__((cleanup(leave), unused)) = enter()

int fieldprof_start(const struct fieldprof_options *options)
{
    KEEP_HOST_STATE;

    return control_start(options);
}

int fieldprof_stop(unsigned timeout_ms)
{
    KEEP_HOST_STATE;

    return control_stop(timeout_ms);
}

void fieldprof_startup_done(void)
{
    KEEP_HOST_STATE;
    uint64_t never_called = 0;

    if (atomic_compare_exchange_strong(&wishes.startup_done_ns, &never_called, now_ns()))
        wakeup_send();
}

int fieldprof_sample_now(unsigned duration_ms)
{
    KEEP_HOST_STATE;
    uint64_t now = now_ns();
    uint64_t before = wishes.manual_until_ns;

    if (!wishes.is_on || wishes.is_held_back)
        return -ESRCH;

    uint64_t length_ns = duration_ms ? duration_ms * MILLISECOND : wishes.config.window_ns;

    if (!length_ns)
        return -EINVAL;
    if (wishes_startup_is_open(now) || now < before ||
        !atomic_compare_exchange_strong(&wishes.manual_until_ns, &before, now + length_ns))
        return -EBUSY;
    /* The host means to catch what it does next. */
    reporter_ask(0);
    return 0;
}

void fieldprof_set_consent(int given)
{
    KEEP_HOST_STATE;

    control_set_consent(given);
}

int fieldprof_set_label(const char *name, const char *value)
{
    KEEP_HOST_STATE;

    return labels_set_own(name, value);
}

int fieldprof_set_process(enum fieldprof_process kind, const char *name)
{
    KEEP_HOST_STATE;

    return control_set_process(kind, name);
}

int fieldprof_set_thread(enum fieldprof_thread kind, const char *name)
{
    KEEP_HOST_STATE;

    if (kind < FIELDPROF_THREAD_MAIN || kind > FIELDPROF_THREAD_OTHER ||
        (name && strlen(name) >= THREAD_NAME_SIZE))
        return -EINVAL;

    struct host_thread *thread = threads_announce();

    if (!thread)
        return -ENOSPC;
    thread->kind = kind;
    thread->has_given_name = name != NULL;
    snprintf(thread->name, sizeof thread->name, "%s", name ? name : "");
    return 0;
}

static void change_idle_depth(int change)
{
    int saved_errno = errno;
    struct host_thread *thread = threads_announce();
    unsigned depth = thread ? atomic_load_explicit(&thread->idle_depth, memory_order_relaxed) : 0;

    if (thread && (depth || change > 0))
        atomic_store_explicit(&thread->idle_depth, depth + change, memory_order_relaxed);
    errno = saved_errno;
}

void fieldprof_idle_begin(void)
{
    change_idle_depth(1);
}

void fieldprof_idle_end(void)
{
    change_idle_depth(-1);
}

int fieldprof_code_add(const void *start, size_t size, const char *name)
{
    KEEP_HOST_STATE;
    uint64_t now = now_ns();

    if (!name)
        return -EINVAL;
    return generated_code_add((struct code){(uintptr_t)start, size, now, now}, name, strlen(name));
}

void fieldprof_code_remove(const void *start)
{
    generated_code_remove((uintptr_t)start, now_ns());
}

int fieldprof_child_descriptor(void)
{
    KEEP_HOST_STATE;

    return control_child_descriptor();
}
