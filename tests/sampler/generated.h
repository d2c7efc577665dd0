/* Makes code at run time, as a JIT does: with a frame pointer and no unwind table. */
#ifndef FIELDPROF_TESTS_SAMPLER_GENERATED_H
#define FIELDPROF_TESTS_SAMPLER_GENERATED_H

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#define GENERATED_SIZE 32

/* It calls callee(argument). */
typedef void generated_function(long argument, void (*callee)(long));

static inline generated_function *generate_caller(void)
{
#ifdef __x86_64__
    /* push %rbp; mov %rsp, %rbp; sub $32, %rsp; call *%rsi; leave; ret */
    static const uint8_t code[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0x83,
                                   0xec, 0x20, 0xff, 0xd6, 0xc9, 0xc3};
#else
    /* stp x29, x30, [sp, #-48]!; mov x29, sp; blr x1; ldp x29, x30, [sp], #48; ret */
    static const uint32_t code[] = {0xa9bd7bfd, 0x910003fd, 0xd63f0020, 0xa8c37bfd, 0xd65f03c0};
#endif
    /* Sanitizers look for a signature before a function. */
    char *page = (char *)mmap(NULL, 2 * GENERATED_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
                              MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) +
                 GENERATED_SIZE;

    memcpy(page, code, sizeof code);
    __builtin___clear_cache(page, page + sizeof code);
    return (generated_function *)page;
}

#endif
