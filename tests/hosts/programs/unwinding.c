/* Hosts whose stacks can't be walked by the book. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/hosts/programs/host.h"
#include "tests/hosts/programs/trampolines.h"

#define INCOMPLETE "^\\[incomplete stack\\];"

static void work_and_nap(void)
{
    work();
    work();
    nap(50);
}

/* Reading this page raises SIGBUS. */
static uintptr_t past_end_of_file(void)
{
    void *page = mmap(NULL, 1, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);

    CHECK(page != MAP_FAILED);
    return (uintptr_t)page;
}

static void call_with_all_junk(trampoline *call)
{
    uintptr_t own_caller[2] = {(uintptr_t)own_caller, (uintptr_t)work};
    uintptr_t wild_caller[2] = {UINTPTR_MAX - 7, 0xdeadbeef};
    const uintptr_t junk[] = {0,
                              1,
                              4096,
                              0xdeadbeefdeadbee0,
                              UINTPTR_MAX - 7,
                              (uintptr_t)work,
                              (uintptr_t)own_caller,
                              (uintptr_t)own_caller + 3,
                              (uintptr_t)own_caller + (1 << 20),
                              (uintptr_t)wild_caller,
                              (uintptr_t)map_stack(getpagesize()) - 8,
                              past_end_of_file()};

    while (running())
        for (size_t i = 0; i < LENGTH(junk); i++)
            call(work_and_nap, junk[i]);
}

HOST(junk_in_the_frame_pointer, .shows = COMPLETE ".*;call_with_right_tables;work_and_nap;work$")
{
    call_with_all_junk(call_with_right_tables);
}

HOST(missing_unwind_tables, .shows = ";call_without_tables;work_and_nap;work$")
{
    call_with_all_junk(call_without_tables);
}

HOST(tables_that_trust_junk, .shows = INCOMPLETE "call_with_tables_on_junk;work_and_nap;work$")
{
    call_with_all_junk(call_with_tables_on_junk);
}

HOST(tables_that_read_junk, .shows = INCOMPLETE "call_with_expression_on_junk;work_and_nap;work$")
{
    call_with_all_junk(call_with_expression_on_junk);
}

HOST(tables_that_leave_the_stack, .shows = INCOMPLETE "call_with_oversized_frame;.*work$")
{
    call_with_all_junk(call_with_oversized_frame);
}

HOST(tables_that_go_round, .shows = INCOMPLETE "call_with_endless_tables;work_and_nap;work$")
{
    call_with_all_junk(call_with_endless_tables);
}

HOST(tables_that_never_finish, .shows = INCOMPLETE "call_with_looping_expression;.*work$")
{
    call_with_all_junk(call_with_looping_expression);
}

trampoline *generate_code(int protection)
{
    size_t size = call_without_tables_end - (const char *)call_without_tables;
    char *code = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    CHECK(code != MAP_FAILED);
    memcpy(code, call_without_tables, size);
    __builtin___clear_cache(code, code + size);
    CHECK(mprotect(code, size, protection) == 0);
    return (trampoline *)code;
}

static void run_and_discard_code(void)
{
    trampoline *code = generate_code(PROT_READ | PROT_EXEC);

    code(work_and_nap, (uintptr_t)__builtin_frame_address(0));
    CHECK(munmap(code, 1) == 0);
}

HOST(discards_generated_code, .shows = ";work_and_nap;work$")
{
    hammer(2, run_and_discard_code);
}

HOST(execute_only_code, .shows = ";work_and_nap;work$")
{
    call_with_all_junk(generate_code(PROT_EXEC));
}
