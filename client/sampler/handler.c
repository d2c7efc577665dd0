/* SIGNAL CONTEXT. The interrupted code may hold any lock, malloc's and the loader's included, and
 * the host may have chosen a small stack for this. A test lists what this file may call. */
#include "client/sampler/handler.h"

#include <errno.h>

#include "client/base/clock.h"
#include "client/base/wakeup.h"
#include "client/markers/hooks.h"
#include "client/sampler/ring.h"
#include "client/sampler/threads.h"
#include "client/unwind/inside.h"

#define LARGEST_STACK_COPY ((size_t)64 * 1024)

static _Atomic uint64_t period_ns;

void handler_set_period(uint64_t new_period_ns)
{
    period_ns = new_period_ns;
}

/* Not memcpy(): a sanitizer's version of it would object to a copy of the stack. */
static void *copy_words(void *to, const void *from, size_t size)
{
    uint64_t *out = to;
    const volatile uint64_t *in = from;

    for (size_t i = 0; i < size / sizeof *out; i++)
        out[i] = in[i];
    return out + size / sizeof *out;
}

/* Where a coroutine's stack ends is unknown, but not before the end of the page. The thread's own
 * may have a guard page in it. */
static size_t size_to_copy(uintptr_t sp)
{
    size_t most = least(greatest(inside_stack_above(sp), READER_BLOCK - sp % READER_BLOCK),
                        LARGEST_STACK_COPY);
    size_t size = 0;

    while (size < most && address_is_readable(sp + size))
        size += READER_BLOCK - (sp + size) % READER_BLOCK;
    return sp % sizeof(uint64_t) ? 0 : least(size, most);
}

static void copy_rest(struct stack_copy *copy, const struct walk *walk, const ucontext_t *context,
                      size_t size)
{
    uintptr_t *values = copy->registers.values;

    if (!walk->stack->depth)
        machine_all_registers(context, &copy->registers);
    values[DWARF_PC] = walk->registers.pc;
    values[DWARF_SP] = walk->registers.sp;
    values[DWARF_FP] = walk->registers.fp;
    values[DWARF_SPARE] = walk->registers.spare;
    copy->is_interrupted = walk->is_interrupted;
    copy->size = size;
    copy_words(copy + 1, (const void *)walk->registers.sp, size);
}

static bool record_sample(const struct host_thread *thread, struct stack *stack, uint64_t weight_ns,
                          bool is_beside_event, const ucontext_t *context)
{
    struct registers registers = machine_registers(context);
    struct walk walk;
    bool wants_reader;

    walk_prefetch(stack, registers.sp, inside_stack_above(registers.sp));
    inside_prepare(&walk, registers, stack, STACK_MOST_FRAMES);

    size_t copied = walk_run(&walk) == WALK_NEEDS_LIBUNWIND ? size_to_copy(walk.registers.sp) : 0;

    stack->depth -= copied > 0;

    size_t stack_size = STACK_SIZE_OF(stack->depth);
    struct sample_record *record = ring_reserve(
        sizeof *record + stack_size + (copied ? sizeof(struct stack_copy) + copied : 0),
        &wants_reader);

    if (!record)
        return false;
    *record = (struct sample_record){now_ns(),   weight_ns,      thread->id, markers_own_labels(),
                                     copied > 0, is_beside_event};

    void *rest = copy_words(record + 1, stack, stack_size);

    if (copied)
        copy_rest(rest, &walk, context, copied);
    ring_commit(record);
    if (wants_reader)
        wakeup_send();
    return true;
}

/* The timer fires on the kernel's tick, so that one signal may stand for several periods. Beside a
 * perf event, which sees user time, only the ticks that found the thread in the kernel count. */
static uint64_t weigh(struct host_thread *thread, const siginfo_t *info, bool is_beside_event)
{
    uint64_t weight_ns = (1 + (uint64_t)info->si_overrun) * period_ns +
                         (thread->head_start_ns ? atomic_exchange(&thread->head_start_ns, 0) : 0);

    if (!is_beside_event)
        return weight_ns;

    uint64_t before_ns = thread->system_ns;

    thread->carried_ns += weight_ns;
    thread->system_ns = thread_system_ns(0);
    return thread->system_ns > before_ns ? atomic_exchange(&thread->carried_ns, 0) : 0;
}

bool handler_take_sample(const siginfo_t *info, ucontext_t *context)
{
    struct host_thread *thread = info->si_ptr;

    if (info->si_code != SI_TIMER ||
        (uintptr_t)thread - (uintptr_t)host_threads >= sizeof host_threads)
        return false;

    struct signal_stack *signal_stack = thread->signal_stack;
    int saved_errno = errno;
    bool is_beside_event = thread->has_fast_rate;
    uint64_t weight_ns = signal_stack ? weigh(thread, info, is_beside_event) : 0;

    /* A discovered thread gets its alternate stack as this handler returns. */
    if (signal_stack && !context->uc_stack.ss_size)
        context->uc_stack = signal_stack_describe(signal_stack);
    if (weight_ns && !markers_own_thread_is_recording(machine_registers(context).pc) &&
        !record_sample(thread, (struct stack *)signal_stack->walked, weight_ns, is_beside_event,
                       context)) {
        thread->dropped_ns += weight_ns;
        thread->dropped_samples++;
    }
    errno = saved_errno;
    return true;
}
