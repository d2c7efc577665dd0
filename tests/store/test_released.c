/* What each release stored opens whole, and goes on working. */
#include "tests/store/faults.h"
#include "tests/store/fixture.h"
#include "tests/support/process.h"
#include "tests/support/suite.h"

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

START_TEST(a_migration_that_fails_midway_can_be_tried_again)
{
    g_autofree char *bytes = NULL;
    size_t size = 0;
    int failures = 0;
    bool reached = true;

    faults_install();
    restore(LAST_RELEASED_FORMAT);
    ck_assert(g_file_get_contents(FIXTURE_DATABASE, &bytes, &size, NULL));
    for (int call = 1; reached; call += 1 + call / 20) {
        size_t profiles = 0;

        ck_assert(g_file_set_contents_full(FIXTURE_DATABASE, bytes, size, G_FILE_SET_CONTENTS_NONE,
                                           0644, NULL));
        fault_arm(FAULT_IO, call);

        struct store *store = store_open(&(struct store_options){.path = FIXTURE_DATABASE}, NULL);

        failures += !store;
        reached = fault_disarm();
        store_close(store);
        store = fixture_open((struct store_options){0});
        assert_store_is_sound(store);
        ck_assert(store_delete(store, &(struct selection){0}, &profiles, NULL));
        ck_assert_uint_eq(profiles, 2);
        store_close(store);
    }
    ck_assert_int_gt(failures, 10);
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
    tcase_add_test(tests, a_migration_that_fails_midway_can_be_tried_again);
    return suite;
}
