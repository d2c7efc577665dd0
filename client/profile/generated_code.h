/* The names of generated code, by address and time. Any thread, but no signal handler. */
#ifndef FIELDPROF_CLIENT_PROFILE_GENERATED_CODE_H
#define FIELDPROF_CLIENT_PROFILE_GENERATED_CODE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CODE_NAME_SIZE 256

/* Code that appeared at some moment between two times, which may be the same. */
struct code {
    uintptr_t start;
    size_t size;
    uint64_t earliest_ns;
    uint64_t latest_ns;
};

/* It replaces whatever it overlaps. Returns 0, -EINVAL or -ENOMEM. */
int generated_code_add(struct code code, const char *name, size_t name_size);

void generated_code_remove(uintptr_t start, uint64_t time_ns);

/* The reporter's thread only. Writes the name of what stood at the address at that time, without a
 * NUL, and returns its size: 0 if there is none, or if it might be either of two. With the time
 * NEVER, it names code that a perf map listed late, unless other code has stood there too. */
size_t generated_code_name(uintptr_t address, uint64_t time_ns, char name[CODE_NAME_SIZE]);

/* Reduces every path in a name to its base name, and drops what may be the user's data. */
size_t generated_code_clean_name(const char *name, size_t size, char clean[CODE_NAME_SIZE]);

void generated_code_before_fork(void);
void generated_code_after_fork(void);

#endif
