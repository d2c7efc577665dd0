/* The reporter's parts that stand alone. */
#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "client/base/clock.h"
#include "client/profile/generated_code.h"
#include "client/profile/labels.h"
#include "client/reporter/config.h"
#include "client/reporter/schedule.h"
#include "client/sampler/ring.h"
#include "tests/support/suite.h"

#include <glib.h>

#define WINDOW (30 * SECOND)
#define WRITER_COUNT 3
#define RECORDS_EACH 20000

START_TEST(windows_follow_each_other_and_cover_the_duty)
{
    const double duties[] = {0.02, 0.3, 1};
    uint64_t time_ns = 0;

    for (int i = 0; i < 1000; i++) {
        struct time_span span = schedule_window(77 * SECOND, WINDOW, duties[_i], time_ns);
        struct time_span again =
            schedule_window(77 * SECOND, WINDOW, duties[_i], span.until_ns - 1);

        ck_assert_uint_ge(span.from_ns, time_ns);
        ck_assert(span.until_ns - span.from_ns == WINDOW || i == 0);
        ck_assert_mem_eq(&span, &again, sizeof span);
        time_ns = span.until_ns;
    }
    ck_assert_double_eq_tol(1000.0 * WINDOW / (double)time_ns, duties[_i], duties[_i] / 200);
}
END_TEST

START_TEST(every_moment_has_the_same_odds_across_a_fleet)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    for (uint64_t time_ns = 0; time_ns < 10 * WINDOW; time_ns += 23 * SECOND) {
        int sampled = 0;

        for (int install = 0; install < 20000; install++) {
            uint64_t seed = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);

            sampled += schedule_window(seed, WINDOW, 0.25, time_ns).from_ns <= time_ns;
        }
        ck_assert_double_eq_tol(sampled / 20000.0, 0.25, 0.015);
    }
}
END_TEST

START_TEST(no_duty_means_no_window)
{
    ck_assert_uint_eq(schedule_window(1, WINDOW, 0, SECOND).from_ns, NEVER);
    ck_assert_uint_eq(schedule_window(1, WINDOW, 1e-300, SECOND).from_ns, NEVER);
    ck_assert_uint_eq(schedule_window(1, 0, 1, SECOND).from_ns, NEVER);
}
END_TEST

START_TEST(options_outrank_the_environment_which_outranks_defaults)
{
    struct fieldprof_options options = {
        .size = sizeof options, .hz = 50, .duty = FIELDPROF_OFF, .product = "editor"};
    struct start_request request;

    options.process_fraction[FIELDPROF_PROCESS_RENDERER] = 0.2;
    g_setenv("FIELDPROF_HZ", "7", TRUE);
    g_setenv("FIELDPROF_DUTY", "1", TRUE);
    g_setenv("FIELDPROF_PRODUCT", "other", TRUE);
    g_setenv("FIELDPROF_FRACTION", " 0.5\r\n", TRUE);
    g_setenv("FIELDPROF_PROCESS", "GPU", TRUE);
    g_setenv("FIELDPROF_BLOCKED", "off", TRUE);
    g_setenv("FIELDPROF_WINDOW_MS", "", TRUE);
    g_setenv("DO_NOT_TRACK", "0", TRUE);
    ck_assert_int_eq(config_read(&options, &request), 0);
    ck_assert_double_eq(request.config.hz, 50);
    ck_assert_double_eq(request.config.duty, 0);
    ck_assert_str_eq(request.delivery.product, "editor");
    ck_assert_double_eq(request.config.fractions[FIELDPROF_PROCESS_RENDERER], 0.2);
    ck_assert_double_eq(request.config.fractions[FIELDPROF_PROCESS_GPU], 0.5);
    ck_assert_int_eq(request.config.process, FIELDPROF_PROCESS_GPU);
    ck_assert_uint_eq(request.config.window_ns, WINDOW);
    ck_assert(!request.config.sees_waits && !request.config.is_disabled);
}
END_TEST

static const char *const bad_variables[][2] = {
    {"FIELDPROF_HZ", "100Hz"},       {"FIELDPROF_HZ", "-1"},
    {"FIELDPROF_DUTY", "nan"},       {"FIELDPROF_DUTY", "0,5"},
    {"FIELDPROF_FRACTION", "2"},     {"FIELDPROF_WINDOW_MS", "1e99"},
    {"FIELDPROF_PROCESS", "other2"}, {"FIELDPROF_SPOOL_BYTES", "5M"},
};

START_TEST(a_bad_variable_is_named)
{
    struct start_request request;

    g_setenv(bad_variables[_i][0], bad_variables[_i][1], TRUE);
    ck_assert_int_eq(config_read(NULL, &request), -EINVAL);
    ck_assert_ptr_nonnull(strstr(request.fault, bad_variables[_i][0]));
}
END_TEST

START_TEST(options_of_other_sizes)
{
    struct {
        struct fieldprof_options known;
        uint64_t newer;
    } options = {.known = {.size = sizeof options, .hz = 5}};
    struct start_request request;

    ck_assert_int_eq(config_read(&options.known, &request), 0);
    options.newer = 1;
    ck_assert_int_eq(config_read(&options.known, &request), -E2BIG);
    options.known.size = offsetof(struct fieldprof_options, hz);
    ck_assert_int_eq(config_read(&options.known, &request), 0);
    ck_assert_double_eq(request.config.hz, 100);
    options.known.size = 0;
    ck_assert_int_eq(config_read(&options.known, &request), -EINVAL);
}
END_TEST

START_TEST(labels_have_limits)
{
    ck_assert_int_eq(labels_set_own("install", "x"), -EINVAL);
    ck_assert_int_eq(labels_set_lines("no equals sign"), -EINVAL);
    ck_assert_int_eq(labels_set_lines("a=1\r\n\r\nb=2=3\nchannel=beta"), 0);
    for (char name[] = "c?"; name[1] < '?' + 30; name[1]++)
        ck_assert_int_eq(labels_set_own(name, "x"), 0);
    ck_assert_int_eq(labels_set_own("more", "x"), -ENOSPC);
    ck_assert_int_eq(labels_set_own("a", NULL), 0);
    ck_assert_int_eq(labels_set_own("more", "x"), 0);
}
END_TEST

static const char *const code_names[][2] = {
    {"JS:*load /home/some one/app/main.js:3:14", "JS:*load main.js:3:14"},
    {"JS:~ file:///home/someone/a.mjs:1:1", "JS:~ file:a.mjs:1:1"},
    {"py::run:/usr/lib/python3/x.py", "py::run:x.py"},
    {"JS:^f https://host/path/app.js?user=a/b", "JS:^f https:app.js"},
    {"RegExp.> src: 'secret' flags: ''", "RegExp"},
    {"JS:~ data:text/javascript,secret", "JS:~"},
    {"Builtin:ArraySort", "Builtin:ArraySort"},
};

START_TEST(names_of_code_lose_their_folders)
{
    char clean[CODE_NAME_SIZE + 1] = "";

    generated_code_clean_name(code_names[_i][0], strlen(code_names[_i][0]), clean);
    ck_assert_str_eq(clean, code_names[_i][1]);
}
END_TEST

static char name_at(uintptr_t address, uint64_t time_ns)
{
    char name[CODE_NAME_SIZE] = "-";

    generated_code_name(address, time_ns, name);
    return name[0];
}

START_TEST(code_of_uncertain_date_is_not_misnamed)
{
    ck_assert_int_eq(generated_code_add((struct code){0x10000, 0x3000, 10, 20}, "a", 1), 0);
    ck_assert_int_eq(generated_code_add((struct code){0x11000, 0x100, 30, 40}, "b", 1), 0);
    ck_assert_int_eq(name_at(0x11010, 5), '-');
    ck_assert_int_eq(name_at(0x11010, 25), 'a');
    ck_assert_int_eq(name_at(0x11010, 35), '-');
    ck_assert_int_eq(name_at(0x11010, 45), 'b');
    ck_assert_int_eq(name_at(0x12010, 45), '-');
    ck_assert_int_eq(name_at(0x13000, 25), '-');
}
END_TEST

static void *write_records(void *writer)
{
    for (uint64_t serial = 0; serial < RECORDS_EACH; serial++) {
        size_t words = 2 + serial * 37 % 500;
        bool wants_reader;
        uint64_t *record;

        while (!(record = ring_reserve(words * sizeof *record, &wants_reader)))
            sched_yield();
        record[0] = (uintptr_t)writer;
        record[words - 1] = serial;
        ring_commit(record);
    }
    return NULL;
}

START_TEST(the_ring_keeps_each_writers_records_whole_and_in_order)
{
    pthread_t writers[WRITER_COUNT];
    uint64_t serials[WRITER_COUNT] = {0};

    for (uintptr_t i = 0; i < WRITER_COUNT; i++)
        pthread_create(&writers[i], NULL, write_records, (void *)i);
    for (int taken = 0; taken < WRITER_COUNT * RECORDS_EACH; taken++) {
        const uint64_t *record;

        while (!(record = ring_peek()))
            sched_yield();

        uint64_t serial = serials[record[0]]++;

        if (record[1 + serial * 37 % 500] != serial)
            ck_abort_msg("record %d is not whole", taken);
        ring_release();
    }
    for (size_t i = 0; i < WRITER_COUNT; i++)
        pthread_join(writers[i], NULL);
    ck_assert_ptr_null(ring_peek());
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("parts");
    TCase *all = suite_add_case(suite, "all");

    tcase_add_loop_test(all, windows_follow_each_other_and_cover_the_duty, 0, 3);
    tcase_add_test(all, every_moment_has_the_same_odds_across_a_fleet);
    tcase_add_test(all, no_duty_means_no_window);
    tcase_add_test(all, options_outrank_the_environment_which_outranks_defaults);
    tcase_add_loop_test(all, a_bad_variable_is_named, 0, G_N_ELEMENTS(bad_variables));
    tcase_add_test(all, options_of_other_sizes);
    tcase_add_test(all, labels_have_limits);
    tcase_add_loop_test(all, names_of_code_lose_their_folders, 0, G_N_ELEMENTS(code_names));
    tcase_add_test(all, code_of_uncertain_date_is_not_misnamed);
    tcase_add_test(all, the_ring_keeps_each_writers_records_whole_and_in_order);
    return suite;
}
