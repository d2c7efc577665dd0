#include "client/sampler/signal_stack.h"

#include <sys/mman.h>
#include <unistd.h>

#include "client/base/array.h"

/* Enough that a host which starts threads in waves maps nothing for them. */
#define MOST_SPARES 16

static struct signal_stack *spares[MOST_SPARES];
static size_t spare_count;

struct signal_stack *signal_stack_new(void)
{
    if (spare_count)
        return spares[--spare_count];

    size_t guard = getpagesize();
    char *pages = pages_map(guard + sizeof(struct signal_stack));

    if (!pages)
        return NULL;
    mprotect(pages, guard, PROT_NONE);
    return (struct signal_stack *)(pages + guard);
}

void signal_stack_free(struct signal_stack *stack)
{
    size_t guard = getpagesize();

    if (stack && spare_count < MOST_SPARES)
        spares[spare_count++] = stack;
    else if (stack)
        pages_unmap((char *)stack - guard, guard + sizeof *stack);
}

void signal_stack_install(struct signal_stack *stack)
{
    stack_t current;

    if (!stack || sigaltstack(NULL, &current) != 0 || !(current.ss_flags & SS_DISABLE))
        return;
    current = signal_stack_describe(stack);
    sigaltstack(&current, NULL);
}

bool signal_stack_remove(struct signal_stack *stack)
{
    stack_t current;

    if (!stack || sigaltstack(NULL, &current) != 0)
        return false;
    return current.ss_sp != stack->room ||
           sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0;
}

void signal_stack_after_fork(void)
{
    spare_count = 0;
}
