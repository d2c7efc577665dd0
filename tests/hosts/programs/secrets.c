/* A host that has secrets, and its directory's name, wherever a profiler might look. */
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/hosts/programs/host.h"
#include "tests/hosts/programs/secrets.h"
#include "tests/hosts/programs/trampolines.h"

static void work_and_nap(void)
{
    work_for(5);
    nap(2000);
}

/* The word stands where a return address would, and in the frame pointer. */
static void run_over_secrets(void)
{
    struct {
        uintptr_t frames[64][2];
        char text[sizeof SECRET_ON_STACK];
    } stack = {.text = SECRET_ON_STACK};

    for (size_t i = 0; i < LENGTH(stack.frames); i++) {
        stack.frames[i][0] = (uintptr_t)(stack.frames + i + 1);
        stack.frames[i][1] = SECRET_WORD;
    }
    call_without_tables(work_and_nap, (uintptr_t)&stack);
    call_without_tables(work_and_nap, SECRET_WORD);
    call_with_tables_on_junk(work_and_nap, (uintptr_t)&stack);
    call_with_expression_on_junk(work_and_nap, (uintptr_t)&stack);
    generate_code(PROT_READ | PROT_EXEC)(work_and_nap, (uintptr_t)&stack);
}

HOST(handles_secrets, .shows = ";work_and_nap;")
{
    char directory[PATH_MAX];
    char path[32];
    trampoline *code = generate_code(PROT_READ | PROT_EXEC);

    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());

    FILE *map = fopen(path, "w");

    CHECK(map && getcwd(directory, sizeof directory));
    fprintf(map, "%lx 100 JS:*" GENERATED_NAME " %s/script.js:1:1\n", (unsigned long)code,
            directory);
    fclose(map);
    for (int round = 0; running() || round < 5; round++) {
        run_over_secrets();
        code(work_and_nap, 0);
    }
    unlink(path);
}
