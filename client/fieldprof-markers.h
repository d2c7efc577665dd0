/* Markers, flows, tasks and sample labels. fieldprof.h includes this.
 *
 * All of it may be used on any thread at any time, even before fieldprof_start(), though not in a
 * signal handler. None of it takes a lock, allocates, changes errno or waits. While nothing is
 * being sampled a macro costs one load and one branch, and doesn't evaluate its arguments. Define
 * FIELDPROF_NO_MARKERS to compile it all away. */
#ifndef FIELDPROF_MARKERS_H
#define FIELDPROF_MARKERS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum fieldprof_markers {
    FIELDPROF_MARKERS_ALL = 1,
    FIELDPROF_MARKERS_NO_STACKS,
    FIELDPROF_MARKERS_OFF
};

/* Made by FIELDPROF_INTEGER(), FIELDPROF_REAL() and FIELDPROF_TEXT(). */
struct fieldprof_value {
    const char *name;
    int type;
    int64_t integer;
    double real;
    const char *text;
};

/* In each macro `category` and `name` are string literals. */

/* A moment, without or with the caller's stack. */
#define FIELDPROF_MARK(category, name)                                                             \
    FIELDPROF_AT_SITE_(category, name, fieldprof_mark_(&fieldprof_here_, 0, 0, 0))
#define FIELDPROF_MARK_STACK(category, name)                                                       \
    FIELDPROF_AT_SITE_(category, name, fieldprof_mark_(&fieldprof_here_, 1, 0, 0))

/* A moment with values: FIELDPROF_MARK_VALUES("net", "reply", FIELDPROF_INTEGER("status", 200)). */
#define FIELDPROF_MARK_VALUES(category, name, ...)                                                 \
    FIELDPROF_AT_SITE_(                                                                            \
        category, name,                                                                            \
        FIELDPROF_WITH_VALUES_(fieldprof_mark_(&fieldprof_here_, 0, fieldprof_list_,               \
                                               sizeof fieldprof_list_ / sizeof *fieldprof_list_),  \
                               __VA_ARGS__))

/* An interval, which FIELDPROF_END() closes on the same thread. Intervals nest. */
#define FIELDPROF_BEGIN(category, name)                                                            \
    FIELDPROF_AT_SITE_(category, name, fieldprof_begin_(&fieldprof_here_, 0))
#define FIELDPROF_BEGIN_STACK(category, name)                                                      \
    FIELDPROF_AT_SITE_(category, name, fieldprof_begin_(&fieldprof_here_, 1))
#define FIELDPROF_END() FIELDPROF_IF_RECORDING_(fieldprof_end_())

/* An interval that is a unit of work. One that takes longer than its budget yields a `jank`
 * profile, and one that gets stuck a `hang` profile. FIELDPROF_END() closes it. */
#define FIELDPROF_TASK_BEGIN(category, name, budget_ms)                                            \
    FIELDPROF_AT_SITE_(category, name, fieldprof_task_begin_(&fieldprof_here_, budget_ms))

/* Declarations, in C and C++: an interval or a task that ends with the enclosing block. */
#define FIELDPROF_SCOPE(category, name)                                                            \
    FIELDPROF_BEGIN(category, name);                                                               \
    FIELDPROF_GUARD_(__COUNTER__)
#define FIELDPROF_TASK_SCOPE(category, name, budget_ms)                                            \
    FIELDPROF_TASK_BEGIN(category, name, budget_ms);                                               \
    FIELDPROF_GUARD_(__COUNTER__)

/* Adds values to the innermost open interval. */
#define FIELDPROF_VALUES(...)                                                                      \
    FIELDPROF_IF_RECORDING_(FIELDPROF_WITH_VALUES_(                                                \
        fieldprof_values_(fieldprof_list_, sizeof fieldprof_list_ / sizeof *fieldprof_list_),      \
        __VA_ARGS__))

/* Names and texts are copied, up to 63 and 255 bytes. They leave the machine. */
#define FIELDPROF_INTEGER(name, value)                                                             \
    {                                                                                              \
        (name), 0, (int64_t)(value), 0, 0                                                          \
    }
#define FIELDPROF_REAL(name, value)                                                                \
    {                                                                                              \
        (name), 1, 0, (double)(value), 0                                                           \
    }
#define FIELDPROF_TEXT(name, value)                                                                \
    {                                                                                              \
        (name), 2, 0, 0, (value)                                                                   \
    }

#ifndef FIELDPROF_NO_MARKERS

#pragma GCC visibility push(default)

/* A new id, never 0, that no other process will make. Pass it along with the work. */
uint64_t fieldprof_flow_new(void);

/* The innermost open interval causes `id`; was caused by `id`. An id of 0 is ignored. */
void fieldprof_flow_out(uint64_t id);
void fieldprof_flow_in(uint64_t id);

/* Labels the calling thread's samples from now on. A NULL value clears the label. Both texts are
 * copied. Returns 0; or, with the labels unchanged, -EINVAL for an empty or built-in name, -E2BIG
 * if the thread's labels would pass 512 bytes, or -ENOSPC after 1,024 different sets of labels. */
int fieldprof_sample_label(const char *name, const char *value);

/* Overrides FIELDPROF_MARKERS. */
void fieldprof_markers_set(enum fieldprof_markers mode);

/* Switches one category on or off. Returns 0, or -ENOSPC if there are too many. */
int fieldprof_markers_set_category(const char *category, int on);

/* 0 has every marker recorded, whatever that does to the profile. */
void fieldprof_markers_set_governor(int on);

/* How long a task may run before it counts as a hang. 0 restores the default, 5 seconds. */
void fieldprof_tasks_set_hang_limit(unsigned milliseconds);

/* Nonzero has late and stuck tasks reported between windows too. That costs as much as an open
 * window does, since the samples must already exist when a task turns out to be late. */
void fieldprof_tasks_watch_always(int on);

/* The rest serves the macros, and is not for direct use. */

struct fieldprof_site {
    const char *category;
    const char *name;
    uint32_t number;
};

extern uint32_t fieldprof_recording_;

void fieldprof_mark_(struct fieldprof_site *site, int stack, const struct fieldprof_value *values,
                     size_t count);
void fieldprof_begin_(struct fieldprof_site *site, int stack);
void fieldprof_task_begin_(struct fieldprof_site *site, double budget_ms);
void fieldprof_values_(const struct fieldprof_value *values, size_t count);
void fieldprof_end_(void);

#pragma GCC visibility pop

/* The empty asm keeps the call from becoming a jump, which would take the caller off the stack. */
#define FIELDPROF_IF_RECORDING_(...)                                                               \
    do {                                                                                           \
        if (__builtin_expect(__atomic_load_n(&fieldprof_recording_, __ATOMIC_RELAXED) != 0, 0)) {  \
            __VA_ARGS__;                                                                           \
            __asm__ __volatile__("");                                                              \
        }                                                                                          \
    } while (0)

#define FIELDPROF_AT_SITE_(category, name, ...)                                                    \
    do {                                                                                           \
        static struct fieldprof_site fieldprof_here_ = {"" category, "" name, 0};                  \
        FIELDPROF_IF_RECORDING_(__VA_ARGS__);                                                      \
    } while (0)

#define FIELDPROF_WITH_VALUES_(statement, ...)                                                     \
    do {                                                                                           \
        const struct fieldprof_value fieldprof_list_[] = {__VA_ARGS__};                            \
        statement;                                                                                 \
    } while (0)

static inline void fieldprof_leave_scope_(const char *guard)
{
    (void)guard;
    FIELDPROF_END();
}

#define FIELDPROF_GUARD_(number) FIELDPROF_GUARD_NUMBERED_(number)
#define FIELDPROF_GUARD_NUMBERED_(number)                                                          \
    const char fieldprof_guard_##number __attribute__((cleanup(fieldprof_leave_scope_), unused)) = 0

#else

#define FIELDPROF_IF_RECORDING_(...) ((void)0)
#define FIELDPROF_AT_SITE_(category, name, ...) ((void)0)
#define FIELDPROF_GUARD_(number) ((void)0)

static inline uint64_t fieldprof_flow_new(void)
{
    return 0;
}

static inline int fieldprof_succeed_(void)
{
    return 0;
}

#define fieldprof_flow_out(id) ((void)(id))
#define fieldprof_flow_in(id) ((void)(id))
#define fieldprof_sample_label(name, value) ((void)(name), (void)(value), fieldprof_succeed_())
#define fieldprof_markers_set(mode) ((void)(mode))
#define fieldprof_markers_set_category(category, on)                                               \
    ((void)(category), (void)(on), fieldprof_succeed_())
#define fieldprof_markers_set_governor(on) ((void)(on))
#define fieldprof_tasks_set_hang_limit(milliseconds) ((void)(milliseconds))
#define fieldprof_tasks_watch_always(on) ((void)(on))

#endif

#ifdef __cplusplus
}
#endif

#endif
