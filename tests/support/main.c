#include "tests/support/suite.h"

#include <glib.h>
#include <stdlib.h>
#include <unistd.h>

#define TEST_TIME_LIMIT_S 480

static char *scratch_root;

static void enter_scratch_directory(void)
{
    g_autofree char *path = g_build_filename(scratch_root, "XXXXXX", NULL);

    ck_assert_ptr_nonnull(g_mkdtemp_full(path, 0755));
    ck_assert_int_eq(chdir(path), 0);
    /* Keeps reporters under test out of the user's own spool. */
    g_setenv("XDG_STATE_HOME", path, TRUE);
}

const char *suite_directory(void)
{
    return scratch_root;
}

TCase *suite_add_case(Suite *suite, const char *name)
{
    TCase *test_case = tcase_create(name);

    tcase_set_timeout(test_case, TEST_TIME_LIMIT_S);
    tcase_add_checked_fixture(test_case, enter_scratch_directory, NULL);
    suite_add_tcase(suite, test_case);
    return test_case;
}

int main(void)
{
    scratch_root = g_build_filename(g_get_tmp_dir(), "fieldprof-test-XXXXXX", NULL);
    if (!g_mkdtemp_full(scratch_root, 0755))
        return EXIT_FAILURE;

    SRunner *runner = srunner_create(test_suite());

    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);

    char *removal[] = {"rm", "-rf", scratch_root, NULL};

    g_spawn_sync(NULL, removal, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, NULL, NULL);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
