/* Hosts with small, full, deep or home-made stacks. */
#include <limits.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "tests/hosts/programs/host.h"
#include "tests/hosts/programs/trampolines.h"

#define COROUTINE_STACK_SIZE ((size_t)32 * 1024)

/* Far less than the kernel's frame for a signal. */
#define NEARLY_NOTHING 768

typedef int create_function(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

static void run_on_minimal_stack(create_function *create, void *(*routine)(void *))
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
    CHECK(create(&thread, &attributes, routine, NULL) == 0);
    join(thread);
}

static void *just_work(void *unused)
{
    work_while_running();
    return unused;
}

HOST(minimal_stack)
{
    run_on_minimal_stack(pthread_create, just_work);
}

static void *work_on_a_full_stack(void *unused)
{
    with_stack_left(NEARLY_NOTHING, work_while_running);
    return unused;
}

HOST(nearly_full_stack)
{
    run_on_minimal_stack(pthread_create, work_on_a_full_stack);
}

HOST(nearly_full_stack_in_a_plugins_thread)
{
    run_on_minimal_stack(find_in(open_plugin("first"), "create_thread"), work_on_a_full_stack);
}

NAMED_FRAME static void recurse(unsigned depth, void (*at_bottom)(void))
{
    if (depth)
        recurse(depth - 1, at_bottom);
    else
        at_bottom();
    KEEP_FRAME();
}

HOST(recursion_10000_deep, .shows = "^\\[cut stack\\];(recurse;){1000,}.*work$")
{
    recurse(10000, work_while_running);
}

static void nap_while_running(void)
{
    while (running())
        nap(700);
}

HOST(sleeps_10000_deep, .shows = "^\\[cut stack\\];(recurse;){1000,}.*nanosleep$")
{
    recurse(10000, nap_while_running);
}

NAMED_FRAME static void with_a_huge_frame(void)
{
    volatile char buffer[4 << 20];

    buffer[0] = 0;
    work();
    (void)buffer[0];
}

HOST(huge_frames, .shows = COMPLETE ".*;with_a_huge_frame;work$")
{
    hammer(1, with_a_huge_frame);
}

static ucontext_t scheduler;
static ucontext_t coroutines[8];
static size_t current;

static void make_coroutine(ucontext_t *context, char *stack, void (*body)(void))
{
    getcontext(context);
    context->uc_stack = (stack_t){.ss_sp = stack, .ss_size = COROUTINE_STACK_SIZE};
    context->uc_link = &scheduler;
    makecontext(context, body, 0);
}

static void run_coroutine(char *stack, void (*body)(void))
{
    make_coroutine(&coroutines[0], stack, body);
    CHECK(swapcontext(&scheduler, &coroutines[0]) == 0);
}

__attribute__((noreturn)) static void coroutine(void)
{
    for (size_t own = current;;) {
        CHECK(current == own);
        work();
        for (int i = 0; i < 50; i++)
            swapcontext(&coroutines[own], &scheduler);
    }
}

HOST(switches_coroutines, .shows = ";coroutine;work$")
{
    for (size_t i = 0; i < LENGTH(coroutines); i++)
        make_coroutine(&coroutines[i], map_stack(COROUTINE_STACK_SIZE), coroutine);
    for (; running(); current = (current + 1) % LENGTH(coroutines))
        swapcontext(&scheduler, &coroutines[current]);
}

NAMED_FRAME static void brief_coroutine(void)
{
    work();
    nap(100);
    KEEP_FRAME();
}

HOST(unmaps_coroutine_stacks, .shows = ";brief_coroutine;work$")
{
    while (running()) {
        char *stack = map_stack(COROUTINE_STACK_SIZE);

        run_coroutine(stack, brief_coroutine);
        munmap(stack - getpagesize(), COROUTINE_STACK_SIZE + getpagesize());
    }
}

static char *hole;

static void work_with_pointer_into_hole(void)
{
    call_without_tables(work, (uintptr_t)hole + COROUTINE_STACK_SIZE / 2);
    call_with_expression_on_junk(work, (uintptr_t)hole);
}

static void *run_below_own_stack(void *pool)
{
    hole = (char *)pool + COROUTINE_STACK_SIZE;
    for (uint64_t end = milliseconds() + 60; milliseconds() < end;)
        run_coroutine(pool, work);
    CHECK(mprotect(hole, COROUTINE_STACK_SIZE, PROT_NONE) == 0);
    while (running()) {
        run_coroutine(pool, work_with_pointer_into_hole);
        work();
    }
    return NULL;
}

/* What looked like one stack, from the coroutine's up to the thread's, comes to have a hole. */
HOST(carves_stacks_from_one_pool)
{
    const size_t thread_stack_size = (size_t)256 * 1024;
    char *pool = map_stack(2 * COROUTINE_STACK_SIZE + thread_stack_size);
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, pool + 2 * COROUTINE_STACK_SIZE, thread_stack_size);
    CHECK(pthread_create(&thread, &attributes, run_below_own_stack, pool) == 0);
    join(thread);
}

/* As a buffer with a guard page does, or a virtual machine with its zones. */
HOST(guard_page_inside_its_stack)
{
    size_t page = getpagesize();
    char buffer[3 * 65536];

    hole = buffer + page - (uintptr_t)buffer % page;
    work_for(20);
    CHECK(mprotect(hole, COROUTINE_STACK_SIZE, PROT_NONE) == 0);
    hammer(0, work_with_pointer_into_hole);
    CHECK(mprotect(hole, COROUTINE_STACK_SIZE, PROT_READ | PROT_WRITE) == 0);
    hole = NULL;
}
