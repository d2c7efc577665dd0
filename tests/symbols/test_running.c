/* The reporter's addresses and the collector's names, together. */
#include "tests/symbols/support.h"

#define RUNNING GCC "src/running.c "
#define LINKED(file) DETACH(file) " && objcopy --add-gnu-debuglink=" file ".debug " file
#define IN_LIBRARY(options)                                                                        \
    RUNNING options " -shared -fPIC -o libwork.so && gcc -L. -lwork -Wl,-rpath,$PWD -o app"

static const struct recipe {
    const char *command; /* makes `app` */
    const char *module;  /* that holds the fixture */
} recipes[] = {
    {RUNNING "-fuse-ld=bfd -pie -fPIE -o app && " LINKED("app"), "app"},
    {RUNNING "-fuse-ld=gold -no-pie -Wl,--build-id=none -o app && " LINKED("app"), "app"},
    {RUNNING "-fuse-ld=lld -Wl,--build-id=0xabcdef -o app", "app"},
    {RUNNING "-fuse-ld=bfd -Wl,--build-id=0xabcdef -o app", "app"},
    {RUNNING "-ffunction-sections -Wl,--build-id=none,--unique=.text.work"
             ",--section-start=.text.work=0x800000 -o app",
     "app"},
    {IN_LIBRARY("-fuse-ld=lld -Wl,--build-id=none"), "libwork.so"},
};

START_TEST(a_run_is_named_throughout)
{
    program_free(build(recipes[_i].module, recipes[_i].command));
    shell_ok("fieldprof run --quiet -- ./app && fieldprof export --format folded -o stacks");

    g_autofree char *stacks = shell_output("cat stacks");
    g_autofree char *call =
        shell_output("printf running.c:; grep -n ' work();' src/running.c | cut -d: -f1");

    assert_contains(stacks, "_start;__libc_start_main;__libc_start_call_main;main;ends_in_a_call;"
                            "work;spin ");
    assert_contains(stacks, ";ends_in_a_call;work;ask_the_time;time ");
    expect_command(0, call, "fieldprof top --lines ends_in_a_call");
    expect_command(0, "linux-vdso", "fieldprof top --by function --focus time");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("running");

    tcase_add_loop_test(suite_add_case(suite, "running"), a_run_is_named_throughout, 0,
                        G_N_ELEMENTS(recipes));
    return suite;
}
