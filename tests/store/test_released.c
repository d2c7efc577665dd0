/* What each release stored opens whole, and goes on working. */
#include "tests/support/process.h"
#include "tests/support/suite.h"

#include <string.h>

#define RELEASED TOP_SOURCE_DIR "/tests/store/released/"
#define LAST_RELEASED_FORMAT 1

static void restore(int format)
{
    shell_ok("sqlite3 fieldprof.db <" RELEASED "%d.sql", format);
}

static void assert_answers_as_released(int format)
{
    shell_ok(RELEASED "answers >answers.txt && diff answers.txt " RELEASED "%d.txt >&2", format);
    shell_ok("fieldprof check");
}

START_TEST(a_database_gives_the_answers_that_it_gave)
{
    restore(_i);
    assert_answers_as_released(_i);
}
END_TEST

START_TEST(a_spooled_upload_is_still_known_as_a_repeat)
{
    restore(_i);

    json_auto_t *reply = shell_json("fieldprof import --json " RELEASED "%d.fpu", _i);

    ck_assert_int_eq(json_integer_value(json_object_get(reply, "duplicates")), 1);
    assert_answers_as_released(_i);
}
END_TEST

START_TEST(its_symbols_still_name_frames)
{
    restore(_i);
    shell_ok("sqlite3 fieldprof.db \"UPDATE frames SET text = NULL, sources = x'' WHERE NOT given;"
             "UPDATE modules SET rename_after = 0\"");
    assert_answers_as_released(_i);
}
END_TEST

START_TEST(a_newer_format_is_refused_untouched)
{
    restore(LAST_RELEASED_FORMAT);
    shell_ok("sqlite3 fieldprof.db 'PRAGMA user_version = 1000' && cp fieldprof.db before.db");

    g_autoptr(Outcome) outcome = shell("fieldprof rebuild");

    ck_assert_ptr_nonnull(strstr(outcome->err, "newer release"));
    shell_ok("cmp fieldprof.db before.db");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("stored formats");
    TCase *tests = suite_add_case(suite, "formats");

    tcase_add_loop_test(tests, a_database_gives_the_answers_that_it_gave, 1,
                        LAST_RELEASED_FORMAT + 1);
    tcase_add_loop_test(tests, a_spooled_upload_is_still_known_as_a_repeat, 1,
                        LAST_RELEASED_FORMAT + 1);
    tcase_add_loop_test(tests, its_symbols_still_name_frames, 1, LAST_RELEASED_FORMAT + 1);
    tcase_add_test(tests, a_newer_format_is_refused_untouched);
    return suite;
}
