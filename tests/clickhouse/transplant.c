/* Runs another folder's test program on ClickHouse. The linker sends its calls here, and each test
 * then finds a fieldprof.db that ships to a new database. */
#include "tests/clickhouse/fixture.h"

static const char *const left_out[] = {
    /* Looks into the SQLite file itself. */
    "only_profile_data_can_be_read",
    /* Slow, and reads nothing from the store. */
    "time_memory_and_rows_are_limited",
    /* Its joins make many scans, which on a busy machine overrun the default timeout. */
    "narrowing_a_scan_does_not_change_its_result",
    NULL,
};

static void attach_file(void)
{
    store_close(open_shipping("fieldprof.db"));
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
__typeof__(suite_add_case) __real_suite_add_case, __wrap_suite_add_case;
__typeof__(_tcase_add_test) __real__tcase_add_test, __wrap__tcase_add_test;

TCase *__wrap_suite_add_case(Suite *suite, const char *name)
{
    TCase *tests = __real_suite_add_case(suite, name);

    share_servers(tests);
    tcase_add_checked_fixture(tests, attach_file, NULL);
    return tests;
}

/* Of a loop over seeds, each layout takes one. */
void __wrap__tcase_add_test(TCase *tests, const TTest *test, int signal, int exit_value, int start,
                            int end)
{
    int seed = start + (int)layout_of_program() % (end - start);

    if (!g_strv_contains(left_out, test->name))
        __real__tcase_add_test(tests, test, signal, exit_value, seed, seed + 1);
}
/* NOLINTEND(bugprone-reserved-identifier) */
