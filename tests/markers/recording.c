/* What each call leaves in a profile. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/markers/harness.h"
#include "tests/support/suite.h"

static void assert_window_has(const char *expected)
{
    g_autoptr(Taken) taken = close_window();

    ck_assert_str_eq(taken_text(taken), expected);
    ck_assert_uint_eq(taken_overflow(taken), 0);
}

static void scoped_work(void)
{
    FIELDPROF_SCOPE("test", "scope");
    FIELDPROF_MARK_STACK("test", "inside");
}

START_TEST(keeps_order_values_stacks_and_flows)
{
    open_window();
    FIELDPROF_BEGIN("test", "outer");
    FIELDPROF_MARK_VALUES("test", "reply", FIELDPROF_INTEGER("status", -7),
                          FIELDPROF_REAL("ratio", 0.5), FIELDPROF_TEXT("kind", "image"));
    scoped_work();
    markers_collect();
    FIELDPROF_VALUES(FIELDPROF_INTEGER("rows", 3));
    fieldprof_flow_in(0xa);
    fieldprof_flow_in(0xb);
    fieldprof_flow_out(0xc);
    FIELDPROF_END();
    fieldprof_flow_out(0xd);
    FIELDPROF_BEGIN_STACK("test", "open");
    assert_window_has("outer[rows=3 <a <b >c] reply![status=-7 ratio=0.5 kind=image] scope "
                      "inside!@ flow![>d] open*@");
}
END_TEST

START_TEST(times_are_on_the_monotonic_clock)
{
    const uint64_t slack_ns = 20 * MICROSECOND;
    uint64_t around[4];

    open_window();
    spin(3 * MILLISECOND);
    around[0] = now_ns();
    FIELDPROF_BEGIN("test", "work");
    around[1] = now_ns();
    spin(5 * MILLISECOND);
    markers_collect();
    spin(5 * MILLISECOND);
    around[2] = now_ns();
    FIELDPROF_END();
    around[3] = now_ns();
    spin(3 * MILLISECOND);

    g_autoptr(Taken) taken = close_window();
    uint64_t start_ns = taken->profile.start_clock_ns + taken->threads->marker_start_delta_ns[0];
    uint64_t end_ns = start_ns + taken->threads->marker_duration_ns[0];

    ck_assert(around[0] - slack_ns <= start_ns && start_ns <= around[1] + slack_ns);
    ck_assert(around[2] - slack_ns <= end_ns && end_ns <= around[3] + slack_ns);
}
END_TEST

START_TEST(an_end_never_closes_another_windows_interval)
{
    FIELDPROF_BEGIN("test", "before");
    open_window();
    FIELDPROF_BEGIN("test", "first");
    assert_window_has("first*");
    FIELDPROF_BEGIN("test", "between");
    open_window();
    FIELDPROF_BEGIN("test", "second");
    FIELDPROF_END();
    FIELDPROF_END();
    FIELDPROF_END();
    FIELDPROF_END();
    FIELDPROF_MARK("test", "last");
    assert_window_has("second last!");
}
END_TEST

START_TEST(an_interval_across_two_profiles_counts_once)
{
    open_window();
    FIELDPROF_MARK("test", "early");
    FIELDPROF_BEGIN("test", "long");

    g_autoptr(Taken) checkpoint = take_window(true);

    ck_assert_str_eq(taken_text(checkpoint), "early! long*");

    g_autoptr(Taken) first = take_window(false);

    ck_assert_str_eq(taken_text(first), "early!");
    fieldprof_flow_out(1);
    FIELDPROF_END();
    assert_window_has("long[>1]");
}
END_TEST

START_TEST(a_marker_that_arrives_after_its_window_goes_in_the_next)
{
    open_window();
    FIELDPROF_MARK("test", "prompt");
    markers_collect();
    FIELDPROF_MARK("test", "tardy");
    spin(MILLISECOND);

    g_autoptr(Taken) first = take_collected(now_ns(), false);

    ck_assert_str_eq(taken_text(first), "prompt!");
    assert_window_has("tardy!");
}
END_TEST

static void mark_two_categories(void)
{
    FIELDPROF_BEGIN("net", "fetch");
    FIELDPROF_BEGIN("paint", "draw");
    FIELDPROF_END();
    FIELDPROF_MARK_STACK("net", "byte");
    fieldprof_flow_out(1);
    FIELDPROF_END();
}

static const struct {
    const char *variable;
    const char *expected;
} settings[] = {
    {"all", "fetch[>1] draw byte!@"},
    {"nostacks", "fetch[>1] draw byte!"},
    {" OFF\r", ""},
    {"all,-net", "draw"},
    {"NoStacks, -paint", "fetch[>1] byte!"},
};

START_TEST(the_environment_switches)
{
    g_setenv("FIELDPROF_MARKERS", settings[_i].variable, TRUE);
    open_window();
    mark_two_categories();
    assert_window_has(settings[_i].expected);
}
END_TEST

START_TEST(the_host_switches_at_run_time_and_overrides)
{
    g_setenv("FIELDPROF_MARKERS", "off,-net", TRUE);
    fieldprof_markers_set(FIELDPROF_MARKERS_NO_STACKS);
    fieldprof_markers_set_category("net", 1);
    open_window();
    mark_two_categories();
    fieldprof_markers_set(FIELDPROF_MARKERS_OFF);
    mark_two_categories();
    fieldprof_markers_set(FIELDPROF_MARKERS_ALL);
    fieldprof_markers_set_category("paint", 0);
    mark_two_categories();
    assert_window_has("fetch[>1] draw byte! fetch[>1] byte!@");
}
END_TEST

static void nest(unsigned depth)
{
    FIELDPROF_SCOPE("test", "level");
    if (depth > 1)
        nest(depth - 1);
}

START_TEST(nesting_past_the_limit_is_counted)
{
    open_window();
    nest(100);

    g_autoptr(Taken) taken = close_window();

    ck_assert_uint_eq(taken_sums(taken, "level").recorded, 64);
    ck_assert_uint_eq(taken_sums(taken, "level").count, 100);
    ck_assert_uint_eq(taken_overflow(taken), 36);
    ck_assert_ptr_null(strchr(taken_text(taken), '*'));
}
END_TEST

static const char *labels_text(uint32_t number)
{
    static char text[256];
    const Fieldprof__Wire__LabelSet *set = markers_label_set(number);
    size_t length = 0;

    text[0] = '\0';
    for (size_t i = 0; i < set->n_labels; i++)
        length += snprintf(text + length, sizeof text - length, "%.*s=%.*s;",
                           (int)set->labels[i]->name.len, set->labels[i]->name.data,
                           (int)set->labels[i]->value.len, set->labels[i]->value.data);
    return text;
}

START_TEST(sample_labels_are_set_replaced_and_cleared)
{
    g_autofree char *large = g_strnfill(600, 'x');

    open_window();
    ck_assert_int_eq(fieldprof_sample_label("phase", "loading"), 0);
    ck_assert_int_eq(fieldprof_sample_label("document", "big"), 0);
    ck_assert_int_eq(fieldprof_sample_label("phase", "editing"), 0);
    ck_assert_int_eq(fieldprof_sample_label("product", "other"), -EINVAL);
    ck_assert_int_eq(fieldprof_sample_label("large", large), -E2BIG);
    ck_assert_str_eq(labels_text(markers_own_labels()), "document=big;phase=editing;");
    ck_assert_uint_eq(markers_thread_labels(gettid()), markers_own_labels());
    fieldprof_sample_label("document", NULL);
    ck_assert_str_eq(labels_text(markers_own_labels()), "phase=editing;");
    fieldprof_sample_label("phase", NULL);
    ck_assert_uint_eq(markers_own_labels(), 0);
}
END_TEST

START_TEST(too_many_label_sets_are_refused)
{
    char value[16];
    int sets = 0;

    do
        snprintf(value, sizeof value, "%d", sets);
    while (fieldprof_sample_label("request", value) == 0 && ++sets < 5000);
    ck_assert_int_eq(sets, 1024);
    ck_assert_int_eq(fieldprof_sample_label("request", "5"), 0);
    ck_assert_str_eq(labels_text(markers_own_labels()), "request=5;");
}
END_TEST

static void *mark_and_end(void *unused)
{
    FIELDPROF_TASK_BEGIN("test", "short", 1000);
    return unused;
}

START_TEST(short_threads_give_their_lanes_back)
{
    struct marker_incident incident;

    open_window();
    for (int i = 0; i < 2000; i++) {
        g_thread_join(g_thread_new(NULL, mark_and_end, NULL));
        if (i % 100 == 0)
            markers_collect();
    }

    g_autoptr(Taken) taken = close_window();

    ck_assert_uint_eq(taken_sums(taken, "short").recorded, 2000);
    ck_assert_uint_eq(taken_overflow(taken), 0);
    ck_assert(!markers_next_incident(&incident));
}
END_TEST

START_TEST(a_forked_child_has_its_own_markers_and_flow_ids)
{
    int ids[2];
    int status;
    uint64_t childs_id;

    open_window();
    FIELDPROF_MARK("test", "collected");
    markers_collect();
    FIELDPROF_BEGIN("test", "parent");
    ck_assert_int_eq(pipe(ids), 0);
    if (fork() == 0) {
        markers_after_fork();
        open_window();
        FIELDPROF_MARK("test", "child");
        FIELDPROF_END();
        childs_id = fieldprof_flow_new();
        _exit(write(ids[1], &childs_id, sizeof childs_id) < 0 ||
              strcmp(taken_text(close_window()), "child!") != 0);
    }
    ck_assert(wait(&status) > 0 && status == 0 && read(ids[0], &childs_id, sizeof childs_id) > 0);
    ck_assert_uint_ne(fieldprof_flow_new(), childs_id);
    assert_window_has("collected! parent*");
}
END_TEST

START_TEST(the_markers_path_makes_no_system_call)
{
    struct sock_filter only_exit[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    int status;

    open_window();
    if (fork() == 0) {
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                  &(struct sock_fprog){G_N_ELEMENTS(only_exit), only_exit}) != 0)
            _exit(1);
        for (int i = 0; i < 10000; i++) {
            FIELDPROF_TASK_SCOPE("test", "task", 5);
            FIELDPROF_MARK_VALUES("test", "moment", FIELDPROF_TEXT("name", "text"));
            fieldprof_flow_out(fieldprof_flow_new());
            fieldprof_sample_label("phase", i % 2 ? "odd" : NULL);
        }
        syscall(SYS_exit_group, 0);
    }
    ck_assert(wait(&status) > 0);
    ck_assert_int_eq(status, 0);
}
END_TEST

START_TEST(a_late_task_takes_its_markers_out_of_the_window)
{
    struct marker_incident incident;

    open_window();
    FIELDPROF_TASK_BEGIN("test", "prompt", 100000);
    FIELDPROF_END();
    ck_assert(!markers_thread_in_task(gettid()));
    FIELDPROF_TASK_BEGIN("test", "late", 1);
    scoped_work();
    ck_assert(markers_thread_in_task(gettid()));
    spin(2 * MILLISECOND);
    FIELDPROF_END();
    FIELDPROF_MARK("test", "after");
    markers_collect();
    ck_assert(markers_next_incident(&incident));
    ck_assert_int_eq(incident.trigger, FIELDPROF__WIRE__TRIGGER__TRIGGER_JANK);

    g_autoptr(Taken) jank = take_incident(&incident);

    ck_assert_str_eq(taken_text(jank), "late scope inside!@");
    ck_assert_uint_eq(jank->threads->marker_budget_ns[0], MILLISECOND);
    ck_assert(!markers_next_incident(&incident));
    assert_window_has("prompt after!");
}
END_TEST

START_TEST(a_stuck_task_is_reported_once_while_it_is_stuck)
{
    struct marker_incident incident;

    fieldprof_tasks_set_hang_limit(5);
    open_window();
    FIELDPROF_TASK_BEGIN("test", "stuck", 1);
    FIELDPROF_BEGIN("test", "wait");
    spin(10 * MILLISECOND);
    markers_collect();
    ck_assert(markers_next_incident(&incident));
    ck_assert_int_eq(incident.trigger, FIELDPROF__WIRE__TRIGGER__TRIGGER_HANG);

    g_autoptr(Taken) hang = take_incident(&incident);

    ck_assert_str_eq(taken_text(hang), "stuck* wait*");
    markers_collect();
    FIELDPROF_END();
    FIELDPROF_END();
    assert_window_has("");
    ck_assert(!markers_next_incident(&incident));
}
END_TEST

START_TEST(incidents_are_rate_limited)
{
    struct marker_incident incident;
    unsigned incidents = 0;

    open_window();
    for (int i = 0; i < 50; i++) {
        FIELDPROF_TASK_BEGIN("test", "late", 0.01);
        spin(50 * MICROSECOND);
        FIELDPROF_END();
        markers_collect();
        for (; markers_next_incident(&incident); incidents++)
            taken_free(take_incident(&incident));
    }

    g_autoptr(Taken) taken = close_window();

    ck_assert_uint_eq(incidents, 10);
    ck_assert_uint_eq(taken_sums(taken, "late").count, 40);
}
END_TEST

START_TEST(between_windows_only_an_open_tasks_past_is_kept)
{
    open_window();
    FIELDPROF_MARK("test", "old");
    spin(MILLISECOND);

    uint64_t before_ns = now_ns();

    FIELDPROF_TASK_BEGIN("test", "task", 100000);
    FIELDPROF_MARK("test", "inside");

    uint64_t after_ns = now_ns();

    g_usleep(G_USEC_PER_SEC / 5);
    markers_collect();

    uint64_t needed_ns = markers_forget_past();

    ck_assert(before_ns - MILLISECOND / 2 < needed_ns && needed_ns < after_ns + MILLISECOND / 2);
    FIELDPROF_END();
    assert_window_has("task inside!");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("recording");
    TCase *tests = suite_add_case(suite, "recording");

    tcase_add_test(tests, keeps_order_values_stacks_and_flows);
    tcase_add_test(tests, times_are_on_the_monotonic_clock);
    tcase_add_test(tests, an_end_never_closes_another_windows_interval);
    tcase_add_test(tests, an_interval_across_two_profiles_counts_once);
    tcase_add_test(tests, a_marker_that_arrives_after_its_window_goes_in_the_next);
    tcase_add_loop_test(tests, the_environment_switches, 0, G_N_ELEMENTS(settings));
    tcase_add_test(tests, the_host_switches_at_run_time_and_overrides);
    tcase_add_test(tests, nesting_past_the_limit_is_counted);
    tcase_add_test(tests, sample_labels_are_set_replaced_and_cleared);
    tcase_add_test(tests, too_many_label_sets_are_refused);
    tcase_add_test(tests, short_threads_give_their_lanes_back);
    tcase_add_test(tests, a_forked_child_has_its_own_markers_and_flow_ids);
    tcase_add_test(tests, the_markers_path_makes_no_system_call);
    tcase_add_test(tests, a_late_task_takes_its_markers_out_of_the_window);
    tcase_add_test(tests, a_stuck_task_is_reported_once_while_it_is_stuck);
    tcase_add_test(tests, incidents_are_rate_limited);
    tcase_add_test(tests, between_windows_only_an_open_tasks_past_is_kept);
    return suite;
}
