#include "client/sampler/wait_kind.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <sys/syscall.h>

#include "client/unwind/eh_frame.h"

/* How many of glibc's frames may lie inside a wait on a condition variable. */
#define CONDITION_DEPTH 6
#define CONDITION_FUNCTIONS 3

#define IO FIELDPROF__WIRE__STATE__STATE_WAIT_IO
#define LOCK FIELDPROF__WIRE__STATE__STATE_WAIT_LOCK
#define SLEEP FIELDPROF__WIRE__STATE__STATE_WAIT_SLEEP
#define OTHER FIELDPROF__WIRE__STATE__STATE_WAIT_OTHER

static uintptr_t condition_functions[CONDITION_FUNCTIONS];
static struct address_range condition_frames[CONDITION_FUNCTIONS];

void wait_kind_start(void)
{
    static const char *const names[CONDITION_FUNCTIONS] = {
        "pthread_cond_wait", "pthread_cond_timedwait", "pthread_cond_clockwait"};

    if (condition_functions[0])
        return;

    /* Through libc's handle, to get past a sanitizer's wrappers. */
    void *libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);

    for (size_t i = 0; libc && i < CONDITION_FUNCTIONS; i++)
        condition_functions[i] = (uintptr_t)dlsym(libc, names[i]);
}

static struct address_range frames_of_function(uintptr_t function)
{
    struct reader memory = {.fetch = reader_fetch_probing};
    struct mapping mapping;
    struct frame_entry entry;

    if (!modules_find(function, VANTAGE_INSIDE, &memory, &mapping) ||
        !eh_frame_find(&mapping, &memory, function, &entry))
        return (struct address_range){1, 1};
    return (struct address_range){frame_of(mapping.number, entry.function.low - mapping.bias),
                                  frame_of(mapping.number, entry.function.high - mapping.bias)};
}

static bool is_on_condition(const struct stack *stack)
{
    for (size_t i = 0; i < CONDITION_FUNCTIONS; i++) {
        struct address_range *frames = &condition_frames[i];

        if (!frames->low)
            *frames = frames_of_function(condition_functions[i]);
        for (uint32_t depth = 0; depth < stack->depth && depth < CONDITION_DEPTH; depth++)
            if (stack->frames[depth] >= frames->low && stack->frames[depth] < frames->high)
                return true;
    }
    return false;
}

/* A poll of no descriptors is a way to sleep. */
static struct wait_kind poll_of(uintptr_t descriptors)
{
    return (int)descriptors ? (struct wait_kind){IO, true} : (struct wait_kind){SLEEP, false};
}

static bool is_input_or_output(long number)
{
    static const long calls[] = {
        -1,
        SYS_read,
        SYS_write,
        SYS_readv,
        SYS_writev,
        SYS_pread64,
        SYS_pwrite64,
        SYS_preadv,
        SYS_pwritev,
        SYS_preadv2,
        SYS_pwritev2,
        SYS_recvfrom,
        SYS_recvmsg,
        SYS_recvmmsg,
        SYS_sendto,
        SYS_sendmsg,
        SYS_sendmmsg,
        SYS_connect,
        SYS_sendfile,
        SYS_splice,
        SYS_copy_file_range,
        SYS_openat,
        SYS_close,
        SYS_fsync,
        SYS_fdatasync,
        SYS_sync,
        SYS_syncfs,
        SYS_msync,
        SYS_sync_file_range,
        SYS_getdents64,
        SYS_newfstatat,
        SYS_fstat,
        SYS_statx,
        SYS_ioctl,
        SYS_ftruncate,
        SYS_fallocate,
        SYS_renameat,
        SYS_renameat2,
        SYS_unlinkat,
        SYS_mkdirat,
        SYS_readahead,
        SYS_io_getevents,
        SYS_msgrcv,
        SYS_msgsnd,
        SYS_mq_timedreceive,
        SYS_mq_timedsend,
#ifdef SYS_open
        SYS_open,
        SYS_stat,
        SYS_lstat,
        SYS_access,
        SYS_rename,
        SYS_unlink,
        SYS_mkdir,
#endif
    };

    for (size_t i = 0; i < sizeof calls / sizeof calls[0]; i++)
        if (calls[i] == number)
            return true;
    return false;
}

struct wait_kind wait_kind_of(const struct system_call *call, const struct stack *stack)
{
    switch (call->number) {
#ifdef SYS_poll
    case SYS_poll:
#endif
    case SYS_ppoll:
        return poll_of(call->arguments[1]);
#ifdef SYS_select
    case SYS_select:
#endif
    case SYS_pselect6:
        return poll_of(call->arguments[0]);
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
    case SYS_io_uring_enter:
    case SYS_accept:
    case SYS_accept4:
        return (struct wait_kind){IO, true};
#ifdef SYS_pause
    case SYS_pause:
#endif
    case SYS_rt_sigtimedwait:
    case SYS_rt_sigsuspend:
        return (struct wait_kind){OTHER, true};
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
        return (struct wait_kind){SLEEP, false};
    case SYS_futex:
    case SYS_semop:
    case SYS_semtimedop:
    case SYS_flock:
    case SYS_fcntl:
        return (struct wait_kind){LOCK, is_on_condition(stack)};
    default:
        return (struct wait_kind){is_input_or_output(call->number) ? IO : OTHER, false};
    }
}
