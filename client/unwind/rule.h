/* How to get from a frame to its caller, at one instruction, in 64 bits.
 *
 * The canonical frame address (CFA) is the caller's stack pointer. A walk follows four registers:
 * the program counter, the stack pointer, the frame pointer, and a spare that machine.h defines. */
#ifndef FIELDPROF_CLIENT_UNWIND_RULE_H
#define FIELDPROF_CLIENT_UNWIND_RULE_H

#include <stdint.h>

enum rule_kind {
    RULE_MISSING, /* no table covers the instruction */
    RULE_FROM_SP, /* the CFA lies cfa_words above that register */
    RULE_FROM_FP,
    RULE_FROM_SPARE,
    RULE_SIGNAL,  /* the frame holds a ucontext */
    RULE_ROOT,    /* the thread's first frame */
    RULE_COMPLEX, /* more than fits here: a job for libunwind */
};

#define RULE_CFA_BITS 22
#define RULE_RETURN_BITS 21
#define RULE_SAVED_BITS 9

union rule {
    uint64_t bits;
    struct {
        uint64_t kind : 3;
        uint64_t cfa_words : RULE_CFA_BITS;
        /* The return address lies so many words below the CFA. 0: it is in the link register. */
        uint64_t return_words : RULE_RETURN_BITS;
        /* The caller's register lies so many words below the return address. 0: it is unchanged. */
        int64_t fp_words : RULE_SAVED_BITS;
        int64_t spare_words : RULE_SAVED_BITS;
    };
};

#endif
