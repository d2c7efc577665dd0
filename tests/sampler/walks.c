/* Checks the walk against the compiler's own unwinder, wherever a signal may land: at every
 * instruction on x86-64, and at thousands of random ones on aarch64. It needs only libc, so that it
 * can be cross-compiled, and exits with 0 if all is well. */
#include <execinfo.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

#include "client/unwind/copier.h"
#include "client/unwind/fallback.h"
#include "client/unwind/inside.h"
#include "client/unwind/outside.h"
#include "tests/sampler/generated.h"
#include "tests/sampler/guest.h"

#define LEAST_WALKS 500

#ifdef WITHOUT_LIBUNWIND
bool fallback_step(struct walk *walk, const struct all_registers *all)
{
    (void)walk;
    (void)all;
    return false;
}
#endif

static union {
    struct stack stack;
    unsigned char room[STACK_LARGEST_SIZE];
} walked;

static const char *scene;
static volatile unsigned walks;
static unsigned failures;
static volatile long sink;

static uintptr_t address_of(uint64_t frame)
{
    uint32_t module = frame_module(frame);

    return frame_offset(frame) + (module ? modules_get(module)->latest_bias : 0);
}

static void fail(const char *why, const struct stack *stack)
{
    if (++failures > 10)
        return;
    fprintf(stderr, "%s: %s; root %u:", scene, why, stack->root);
    for (uint32_t i = 0; i < stack->depth && i < 12; i++)
        fprintf(stderr, " %u+%#lx", frame_module(stack->frames[i]), frame_offset(stack->frames[i]));
    fputc('\n', stderr);
}

/* As the reporter does it: from inside, and then from a copy if that needs libunwind. */
static const struct stack *walk_from(const ucontext_t *context)
{
    struct stack_copy copy = {.is_interrupted = true};
    struct walk walk;

    inside_prepare(&walk, machine_registers(context), &walked.stack, STACK_MOST_FRAMES);
    if (walk_run(&walk) != WALK_NEEDS_LIBUNWIND)
        return &walked.stack;
    machine_all_registers(context, &copy.registers);

    uintptr_t sp = copy.registers.values[DWARF_SP];

    copy.size = inside_stack_above(sp);
    return outside_walk_copy(&copy, (const void *)sp, NULL);
}

/* backtrace() starts in this handler, and gives return addresses. */
static void compare(const struct stack *stack, void *const *expected, int count, uintptr_t pc)
{
    int first = 0;

    while (first < count && (uintptr_t)expected[first] != pc)
        first++;
    /* It stops at once where there is no table, as in aarch64's linkage stubs. */
    if (count - first > 1 && stack->depth != (uint32_t)(count - first))
        fail("another depth", stack);
    for (int i = first; i < count && i - first < (int)stack->depth; i++)
        if ((uintptr_t)expected[i] - address_of(stack->frames[i - first]) > 1)
            fail("another frame", stack);
    if (stack->root != STACK_COMPLETE)
        fail("not complete", stack);
}

static sigjmp_buf before_backtrace;

static void on_backtrace_fault(int number)
{
    siglongjmp(before_backtrace, number);
}

/* libgcc's unwinder crashes at a few of aarch64's instructions. Then it gives no frames. */
static int guarded_backtrace(void **frames)
{
    volatile int count = 0;

    signal(SIGSEGV, on_backtrace_fault);
    if (!sigsetjmp(before_backtrace, true))
        count = backtrace(frames, STACK_MOST_FRAMES);
    signal(SIGSEGV, SIG_DFL);
    return count;
}

static void on_interruption(int number, siginfo_t *info, void *context)
{
    void *expected[STACK_MOST_FRAMES];
    int count = guarded_backtrace(expected);

    (void)number;
    (void)info;
    compare(walk_from(context), expected, count, machine_registers(context).pc);
    walks++;
}

/* The kernel tells only the pc and sp of a sleeping thread. */
static void on_sleep(int number, siginfo_t *info, void *context)
{
    struct registers registers = machine_registers(context);
    void *expected[STACK_MOST_FRAMES];
    int count = backtrace(expected, STACK_MOST_FRAMES);

    (void)number;
    (void)info;
    compare(outside_walk_sleeper(registers.pc, registers.sp), expected, count, registers.pc);
}

static void handle(int number, void (*handler)(int, siginfo_t *, void *))
{
    sigaction(number, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO}, NULL);
}

#ifdef __x86_64__
#define INTERRUPTION SIGTRAP

static volatile bool is_stepping;

static void set_trap_flag(int number, siginfo_t *info, void *context)
{
    const greg_t trap_flag = 0x100;
    greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];

    (void)number;
    (void)info;
    *flags = is_stepping ? *flags | trap_flag : *flags & ~trap_flag;
}

static void interrupt(bool on)
{
    is_stepping = on;
    handle(SIGURG, set_trap_flag);
    kill(getpid(), SIGURG);
}
#else
#define INTERRUPTION SIGALRM

static void interrupt(bool on)
{
    struct timeval interval = {.tv_usec = on ? 500 : 0};

    setitimer(ITIMER_REAL, &(struct itimerval){interval, interval}, NULL);
}
#endif

/* Each shape of frame calls this at its innermost. */
static void (*innermost)(long);

FRAME static void count_down(long number)
{
    while (number--)
        sink++;
}

FRAME static void fall_asleep(long unused)
{
    (void)unused;
    raise(SIGUSR1);
}

FRAME static void recursive(long depth)
{
    if (depth)
        recursive(depth - 1);
    else
        innermost(3);
}

FRAME static void with_frame_pointer(long depth)
{
    volatile long locals[40] = {depth, (long)__builtin_frame_address(0)};

    if (locals[0])
        with_frame_pointer(depth - 1);
    else
        recursive(1);
    sink++;
}

FRAME static void growing(long size)
{
    volatile char *room = __builtin_alloca(size * 100);

    room[0] = 0;
    recursive(room[0]);
}

FRAME static void realigned(long size)
{
    _Alignas(64) volatile char block[64];
    volatile char *room = __builtin_alloca(size);

    block[0] = room[0] = 0;
    recursive(block[0]);
}

FRAME static void huge(long index)
{
    volatile char block[100000];

    block[index] = 0;
    recursive(block[index]);
}

static int order(const void *left, const void *right)
{
    innermost(1);
    return *(const int *)left - *(const int *)right;
}

/* The first call also goes through the loader, to bind the symbol. */
FRAME static void through_libc(long number)
{
    int numbers[] = {3, (int)number, 1};

    qsort(numbers, sizeof numbers / sizeof *numbers, sizeof *numbers, order);
}

static void on_hosts_signal(int number)
{
    recursive(number % 2);
}

FRAME static void in_handler(long unused)
{
    (void)unused;
    kill(getpid(), SIGUSR2);
}

static const struct step shapes[] = {
    {"recursive", recursive}, {"frame pointer", with_frame_pointer},
    {"alloca", growing},      {"realigned", realigned},
    {"huge", huge},           {"libc", through_libc},
    {"handler", in_handler},  {0}};

static void check_shapes(void)
{
    for (const struct step *shape = shapes; shape->name; shape++) {
        scene = shape->name;
        innermost = count_down;
        interrupt(true);
        walks = 0;
        while (walks < LEAST_WALKS)
            shape->take(5);
        interrupt(false);
        innermost = fall_asleep;
        shape->take(5);
    }
}

FRAME static void capture(long unused)
{
    (void)unused;
    capture_here(&walked, sizeof walked, __builtin_return_address(0));
}

static void expect(const char *name, enum stack_root root, uint32_t depth)
{
    scene = name;
    if (walked.stack.root != root || walked.stack.depth != depth)
        fail("not as expected", &walked.stack);
}

static void coroutine(void)
{
    recursive(2);
    sink++;
}

/* What backtrace() can't follow. */
FRAME static void check_others(void)
{
    static _Alignas(16) char coroutine_stack[65536];
    ucontext_t here;
    ucontext_t there;

    innermost = capture;
    recursive(0);

    uint32_t depth = walked.stack.depth;

    generate_caller()(0, recursive);
    expect("generated code", STACK_COMPLETE, depth + 1);
    if (frame_module(walked.stack.frames[1]))
        fail("no frame of its own", &walked.stack);
    recursive(STACK_MOST_FRAMES - depth);
    expect("as deep as fits", STACK_COMPLETE, STACK_MOST_FRAMES);
    recursive(STACK_MOST_FRAMES - depth + 1);
    expect("too deep", STACK_CUT, STACK_MOST_FRAMES);
    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = coroutine_stack, .ss_size = sizeof coroutine_stack};
    there.uc_link = &here;
    makecontext(&there, coroutine, 0);
    swapcontext(&here, &there);
    expect("coroutine", STACK_COMPLETE, 5);
}

int main(void)
{
    void *unused;

    /* Loads the compiler's unwinder. */
    backtrace(&unused, 1);
    inside_start();
    copier_open();
    handle(INTERRUPTION, on_interruption);
    handle(SIGUSR1, on_sleep);
    signal(SIGUSR2, on_hosts_signal);
    check_shapes();
    check_others();
    if (failures)
        fprintf(stderr, "%u failures\n", failures);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
