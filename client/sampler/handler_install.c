#include <sys/syscall.h>
#include <unistd.h>

#include "client/sampler/handler.h"

#define GLIBC_SIGNAL 33

/* Ignored by default, so it is harmless if the host resets it. */
#define SPARE_SIGNAL SIGURG

typedef void signal_function(int, siginfo_t *, void *);

struct kernel_action {
    signal_function *function;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

static int chosen_signal;
static struct kernel_action ours;
static signal_function *previous;

static bool is_function(signal_function *function)
{
    return (uintptr_t)function > (uintptr_t)SIG_IGN;
}

/* SIGNAL CONTEXT. */
static void on_signal(int number, siginfo_t *info, void *context)
{
    if (!handler_take_sample(info, context) && is_function(previous))
        previous(number, info, context);
}

static bool swap_action(int number, const struct kernel_action *action,
                        struct kernel_action *before)
{
    return syscall(SYS_rt_sigaction, number, action, before, sizeof action->mask) == 0;
}

static bool glibc_reserves_signal(void)
{
    struct kernel_action action;
    sigset_t all;

    sigfillset(&all);
    return sigismember(&all, GLIBC_SIGNAL) != 1 && swap_action(GLIBC_SIGNAL, NULL, &action) &&
           is_function(action.function);
}

/* The action found is the model for ours, because only libc knows its return trampoline. */
static bool install_first(void)
{
    int number = glibc_reserves_signal() ? GLIBC_SIGNAL : SPARE_SIGNAL;
    struct sigaction unchanged;

    if (number == SPARE_SIGNAL &&
        (sigaction(number, NULL, &unchanged) != 0 || sigaction(number, &unchanged, NULL) != 0))
        return false;
    if (!swap_action(number, NULL, &ours))
        return false;
    previous = ours.function;
    ours.function = on_signal;
    ours.flags |= SA_SIGINFO | SA_RESTART | SA_ONSTACK;
    ours.mask = UINT64_MAX;
    if (!swap_action(number, &ours, NULL))
        return false;
    chosen_signal = number;
    return true;
}

bool handler_install(void)
{
    struct kernel_action found;

    if (!chosen_signal)
        return install_first();
    if (!swap_action(chosen_signal, NULL, &found))
        return false;
    if (!is_function(found.function))
        return swap_action(chosen_signal, &ours, NULL);
    /* On glibc's signal, another function is a second copy of the reporter, which passes ours on.
     */
    return found.function == on_signal || chosen_signal == GLIBC_SIGNAL;
}

int handler_signal(void)
{
    return chosen_signal;
}
