/* Hosts with signals of their own. */
#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/hosts/programs/host.h"

/* SIGSTKSZ, as long as that was a constant. */
#define CLASSIC_SIGNAL_STACK 8192

static atomic_uint caught;

static void handle(int number, void (*handler)(int), int flags)
{
    CHECK(sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL) ==
          0);
}

static void set_timer(int which, long microseconds)
{
    struct timeval period = {.tv_usec = microseconds};

    CHECK(setitimer(which, &(struct itimerval){period, period}, NULL) == 0);
}

static void count(int number)
{
    (void)number;
    caught++;
}

static void refuse(int number)
{
    CHECK(!number);
}

static void own_timer(int which, int number)
{
    struct itimerval timer;

    CHECK(getitimer(which, &timer) == 0 && !timerisset(&timer.it_interval));
    CHECK(signal(number, count) == SIG_DFL);
    set_timer(which, 7000);
    while (running() || caught < 3)
        work();
    CHECK(getitimer(which, &timer) == 0 && timer.it_interval.tv_usec == 7000);
    set_timer(which, 0);
    nap(1);
    handle(number, refuse, 0);
    work_for(20);
}

HOST(owns_sigprof)
{
    own_timer(ITIMER_PROF, SIGPROF);
}

HOST(owns_sigalrm)
{
    own_timer(ITIMER_REAL, SIGALRM);
}

static void count_notification(union sigval unused)
{
    (void)unused;
    work();
    caught++;
}

/* glibc serves these with threads and a signal of its own. */
HOST(owns_posix_timers)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD,
                             .sigev_notify_function = count_notification};
    struct timespec period = {.tv_nsec = 2000000};
    timer_t timer;

    CHECK(timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL) == 0);
    while (running() || caught < 3)
        work();
    CHECK(timer_delete(timer) == 0);
}

static void set_every_action(void (*handler)(int))
{
    for (int number = 1; number < NSIG; number++)
        signal(number, handler);
}

HOST(resets_every_signal)
{
    while (running()) {
        set_every_action(SIG_DFL);
        work();
    }
}

HOST(ignores_every_signal)
{
    set_every_action(SIG_IGN);
    work_while_running();
}

HOST(catches_every_signal)
{
    set_every_action(refuse);
    hammer(2, work);
}

static sigset_t block_all(void)
{
    sigset_t all;

    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    return all;
}

HOST(blocks_every_signal)
{
    sigset_t pending;

    block_all();
    hammer(2, work);
    CHECK(sigpending(&pending) == 0 && sigisemptyset(&pending));
}

static void *await_termination(void *all)
{
    int number;

    CHECK(sigwait(all, &number) == 0 && number == SIGTERM);
    return NULL;
}

HOST(sigwaits_every_signal)
{
    sigset_t all = block_all();
    pthread_t waiter = start_thread(await_termination, &all);

    hammer(1, work);
    kill(getpid(), SIGTERM);
    join(waiter);
}

/* A thread that left one of these unblocked would take it, and end the process. */
HOST(reads_every_signal_from_a_descriptor)
{
    sigset_t all = block_all();
    int descriptor = signalfd(-1, &all, SFD_NONBLOCK);
    const int numbers[] = {SIGTERM, SIGINT, SIGPIPE, SIGPROF, SIGURG, SIGRTMIN, SIGRTMAX};
    struct signalfd_siginfo info;

    for (size_t i = 0; running(); i = (i + 1) % LENGTH(numbers)) {
        kill(getpid(), numbers[i]);
        work();
        CHECK(read(descriptor, &info, sizeof info) > 0 && (int)info.ssi_signo == numbers[i]);
        CHECK(read(descriptor, &info, sizeof info) < 0 && errno == EAGAIN);
    }
}

static sigjmp_buf recovery;

static void jump_back(int number)
{
    siglongjmp(recovery, number);
}

/* If this handler interrupted the profiler's, that one would never finish. */
HOST(longjmps_from_a_handler)
{
    handle(SIGALRM, jump_back, 0);
    if (!sigsetjmp(recovery, true))
        set_timer(ITIMER_REAL, 300);
    work_while_running();
    set_timer(ITIMER_REAL, 0);
}

NAMED_FRAME static void work_in_handler(int number)
{
    (void)number;
    work();
    caught++;
}

static void raise_while_running(void)
{
    for (unsigned raised = 1; running(); raised++) {
        raise(SIGUSR1);
        CHECK(caught == raised);
    }
}

HOST(works_in_a_handler, .shows = COMPLETE ".*raise.*;work_in_handler;work$")
{
    handle(SIGUSR1, work_in_handler, 0);
    raise_while_running();
}

static stack_t use_alternate_stack(size_t size)
{
    stack_t stack = {.ss_sp = map_stack(size), .ss_size = size};

    CHECK(sigaltstack(&stack, NULL) == 0);
    return stack;
}

HOST(own_alternate_stack, .shows = COMPLETE ".*raise.*;work_in_handler;work$")
{
    stack_t ours = use_alternate_stack(65536);
    stack_t found;

    handle(SIGUSR1, work_in_handler, SA_ONSTACK);
    raise_while_running();
    CHECK(sigaltstack(NULL, &found) == 0 && found.ss_sp == ours.ss_sp);
}

HOST(small_alternate_stack)
{
    use_alternate_stack(CLASSIC_SIGNAL_STACK);
    work_while_running();
}

HOST(frees_its_alternate_stack)
{
    while (running()) {
        stack_t stack = use_alternate_stack(65536);

        work();
        CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
        munmap((char *)stack.ss_sp - getpagesize(), stack.ss_size + getpagesize());
        work();
    }
}

static void use_much_stack(int number)
{
    volatile char buffer[200 * 1024];

    for (size_t at = sizeof buffer; at > 0; at -= 1024)
        buffer[at - 1] = 0;
    work_in_handler(number);
    KEEP_FRAME();
}

/* Go's runtime has every handler ask for an alternate stack, whether or not there is one. */
HOST(large_handler_without_alternate_stack)
{
    handle(SIGUSR1, use_much_stack, SA_ONSTACK);
    raise_while_running();
}

static char *watched_page;

static void unprotect(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    CHECK(info->si_addr == watched_page);
    mprotect(watched_page, 1, PROT_READ | PROT_WRITE);
    caught++;
}

/* As a collector's write barrier does. Any other fault fails. */
HOST(own_segv_handler)
{
    struct sigaction action = {.sa_sigaction = unprotect, .sa_flags = SA_SIGINFO};
    struct sigaction before;

    watched_page = map_stack(getpagesize());
    CHECK(sigaction(SIGSEGV, &action, &before) == 0 && before.sa_handler == SIG_DFL);
    for (unsigned faults = 1; running(); faults++) {
        mprotect(watched_page, 1, PROT_NONE);
        *(volatile char *)watched_page = 1;
        CHECK(caught == faults);
        if (faults % 16 == 0)
            work();
    }
}

NAMED_FRAME static void overflow(unsigned depth)
{
    volatile char frame[256];

    frame[0] = 0;
    if (depth)
        overflow(depth + 1);
    (void)frame[0];
}

static void *overflow_again_and_again(void *unused)
{
    use_alternate_stack(65536);
    sigsetjmp(recovery, true);
    work();
    if (running())
        overflow(1);
    return unused;
}

HOST(recovers_from_stack_overflow)
{
    handle(SIGSEGV, jump_back, SA_ONSTACK);
    join(start_thread(overflow_again_and_again, NULL));
}

static void exit_now(int number)
{
    (void)number;
    exit(0); /* NOLINT(bugprone-signal-handler): POSIX forbids it, and many programs do it. */
}

/* The handler most likely finds the only arena locked. */
HOST(exits_from_a_handler_inside_malloc, .setting = "MALLOC_ARENA_MAX=1")
{
    declare_undisturbed();
    handle(SIGALRM, exit_now, 0);
    work_while_running();
    set_timer(ITIMER_REAL, 3000);
    for (;;) {
        void *volatile block = calloc(1, 100000);

        free(block);
    }
}

static void end_by_signals(void)
{
    work_for(10);
    raise(SIGSTOP);
    work_for(10);
    raise(SIGTERM);
}

HOST(child_stops_and_dies_by_a_signal)
{
    while (running()) {
        pid_t child = start_child(end_by_signals);
        int status;

        CHECK(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
        kill(child, SIGCONT);
        CHECK(await_child(child) == 128 + SIGTERM);
        work_for(5);
    }
}
