/* See trampolines.h. */
#if defined(__x86_64__)
#define FP 6
#define SP 7
#define PC 16
#define ENTER push %rbp; mov %rsi, %rbp
#define CALL call *%rdi
#define LEAVE pop %rbp; ret
#else
#define FP 29
#define SP 31
#define PC 30
#define ENTER stp x29, x30, [sp, -16]!; mov x29, x1
#define CALL blr x0
#define LEAVE ldp x29, x30, [sp], 16; ret
#endif

#define DEF_CFA_EXPRESSION 0x0f
#define OP_DEREF 0x06
#define OP_SKIP 0x2f
#define OP_BREG 0x70

#define BEGIN(name) .globl name; .type name, %function; name:
#define END(name) .size name, . - name
#define TRAMPOLINE(name, ...)                                                                      \
    BEGIN(name); .cfi_startproc; ENTER; .cfi_offset FP, -16; .cfi_offset PC, -8; __VA_ARGS__;      \
    CALL; LEAVE; .cfi_endproc; END(name)

    .text
BEGIN(call_without_tables); ENTER; CALL; LEAVE; END(call_without_tables)
    .globl call_without_tables_end
call_without_tables_end:
    nop

TRAMPOLINE(call_with_right_tables, .cfi_def_cfa SP, 16)
TRAMPOLINE(call_with_tables_on_junk, .cfi_def_cfa FP, 16)
TRAMPOLINE(call_with_expression_on_junk,
           .cfi_escape DEF_CFA_EXPRESSION, 4, OP_BREG + FP, 0, OP_DEREF, OP_DEREF)
TRAMPOLINE(call_with_oversized_frame, .cfi_def_cfa SP, 0x4000000)
TRAMPOLINE(call_with_endless_tables, .cfi_def_cfa SP, 0)
TRAMPOLINE(call_with_looping_expression, .cfi_escape DEF_CFA_EXPRESSION, 3, OP_SKIP, 0xfd, 0xff)

    .section .note.GNU-stack, "", %progbits
