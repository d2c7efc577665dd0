/* Uploads from reporters whose clocks are wrong. */
#include "server/formats/writers.h"
#include "server/profile/time_text.h"
#include "tests/formats/write_as.h"
#include "tests/fronts/support.h"

#define HOUR_NS (3600 * NS_PER_SECOND)
#define YEAR_NS (365 * NS_PER_DAY)

/* Each is the distance from the true present. */
static const struct {
    int64_t sent_ns;    /* by the reporter's clock */
    int64_t started_ns; /* likewise */
    int64_t stored_ns;
} cases[] = {
    {0, -HOUR_NS, -HOUR_NS},
    {0, -3 * YEAR_NS, -3 * YEAR_NS}, /* long in the spool */
    {-HOUR_NS, -3 * HOUR_NS, -2 * HOUR_NS},
    {HOUR_NS, -HOUR_NS, -2 * HOUR_NS},
    {-50 * YEAR_NS, -50 * YEAR_NS - NS_PER_DAY, -NS_PER_DAY},
    {200 * YEAR_NS, 200 * YEAR_NS - NS_PER_DAY, -NS_PER_DAY},
    {-60 * NS_PER_SECOND, -HOUR_NS, -HOUR_NS}, /* a slow link */
    /* The clock was set between taking the profile and sending it. */
    {0, -50 * YEAR_NS, 0},
    {0, YEAR_NS, 0},
};

START_TEST(a_profile_is_dated_by_the_collectors_clock_and_never_dropped)
{
    g_autoptr(Collector) collector = collector_start("");
    g_autoptr(Profile) profile = cpu_profile_new(NULL);
    int64_t now_ns = time_now_ns();

    add_sample(profile, call_tree_named_child(profile->tree, ROOT_NODE, "main"));
    profile->start_ns = now_ns + cases[_i].started_ns;

    g_autoptr(GBytes) upload = wire_write(&profile, 1, now_ns + cases[_i].sent_ns, NULL);

    json_decref(collector_post(collector, "profiles", g_bytes_get_data(upload, NULL),
                               g_bytes_get_size(upload)));

    int64_t elapsed_ns = time_now_ns() - now_ns;
    json_auto_t *list = collector_get(collector, "profiles");
    const json_t *stored = json_array_get(json_object_get(list, "profiles"), 0);
    int64_t stored_ns = 0;

    ck_assert(time_parse(member_text(stored, "time"), &stored_ns, NULL));
    ck_assert_int_le(ABS(stored_ns - now_ns - cases[_i].stored_ns),
                     elapsed_ns + profile->duration_ns);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("clocks");
    TCase *tests = suite_add_case(suite, "clocks");

    tcase_add_loop_test(tests, a_profile_is_dated_by_the_collectors_clock_and_never_dropped, 0,
                        G_N_ELEMENTS(cases));
    return suite;
}
