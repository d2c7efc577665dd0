#include "server/analysis/landmarks.h"
#include "tests/analysis/support.h"

#define FIREFOX "\"$FIELDPROF_SAMPLES\"/firefox-startup"

START_TEST(a_landmark_branches_within_one_profile)
{
    add_runs(2, "", "main;load;a 60,main;load;b 60,main;draw;c 500,main;draw;d 59");
    add_runs(1, "", "main;draw;c 900,main;draw;d 900");
    /* Together these would branch. */
    add_runs(1, "", "main;save;e 100");
    add_runs(1, "", "main;save;f 100");

    const json_t *reply = ask("landmarks --min 60ms");

    assert_member(reply, "profiles", "5");
    assert_member(reply, "count", "3");
    assert_member(reply, "landmarks/0/name", "'main'");
    assert_member(reply, "landmarks/1",
                  "{'name':'load','profiles':2,'value':240000000,'branches':["
                  "{'name':'a','value':120000000},{'name':'b','value':120000000}]}");
    assert_member(reply, "landmarks/2/name", "'draw'");
    assert_member(ask("landmarks --min 40%"), "count", "1");
    assert_member(row_named(ask("landmarks"), "landmarks", "draw"), "profiles", "3");
    expect_command(0, "load  ->  a, b", "fieldprof landmarks");
    expect_command(0, "Not enough data", "fieldprof landmarks version=none");
    expect_command(1, "min takes", "fieldprof landmarks --min -3");
    expect_command(1, "the metric samples is not",
                   "fieldprof landmarks --min 5ms --metric samples");
}
END_TEST

START_TEST(recursion_counts_once)
{
    add_runs(1, "", "f;a 10,f;f;b 20,f;f;c 30");

    const json_t *reply = ask("landmarks");

    assert_member(reply, "landmarks/0/profiles", "1");
    assert_member(reply, "landmarks/0/value", "60000000");
}
END_TEST

#define RANDOM_FRAMES 40
#define RANDOM_SAMPLES 4000
#define RANDOM_MINIMUM 150

/* Adds 1 for each frame that the rule, as stated, makes a landmark of this profile. */
static void count_by_the_rule(const struct call_tree *tree, const struct lane *lane,
                              int64_t *counts)
{
    g_autofree int64_t *self = g_new0(int64_t, tree->node_count);
    g_autofree int *large_children = g_new0(int, tree->node_count);
    bool found[RANDOM_FRAMES] = {0};

    for (size_t row = 0; row < lane->count; row++)
        self[lane->nodes[row]] += lane->columns[0].values[row];

    g_autofree int64_t *totals = call_tree_totals(tree, self);

    for (uint32_t node = 1; node < tree->node_count; node++) {
        uint32_t parent = tree->nodes[node].parent;

        if (totals[node] >= RANDOM_MINIMUM && ++large_children[parent] == 2 && parent != ROOT_NODE)
            found[tree->nodes[parent].frame] = true;
    }
    for (size_t frame = 0; frame < RANDOM_FRAMES; frame++)
        counts[frame] += found[frame];
}

/* Enough samples for more than one batch, in a tree that grows meanwhile. */
START_TEST(random_profiles_follow_the_rule)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    g_autoptr(CallTree) tree = call_tree_new();
    g_autoptr(Landmarks) landmarks = landmarks_new(tree, RANDOM_MINIMUM, 0);
    int64_t counts[RANDOM_FRAMES] = {0};
    guint expected = 0;

    for (int i = 0; i < 300; i++) {
        g_autoptr(Profile) profile = profile_new(tree);
        uint32_t metric = profile_metric(profile, &(struct metric){"n", UNIT_COUNT, false, false});
        struct lane *lane =
            profile_lane(profile, profile_add_thread(profile, 1, NULL), NULL, &metric, 1, false);
        uint32_t node = g_rand_int_range(random, 0, (gint32)tree->node_count);

        for (int depth = 0; depth < 5; depth++) {
            char name[] = {(char)('A' + g_rand_int_range(random, 0, RANDOM_FRAMES)), '\0'};

            node = call_tree_named_child(tree, node, name);
        }
        for (int row = 0; row < RANDOM_SAMPLES; row++) {
            lane_append(lane, tree->node_count - 1 - 5 * g_rand_int_range(random, 0, i / 2 + 1), 0,
                        &(int64_t){g_rand_int_range(random, 0, 5)});
        }
        landmarks_add(landmarks, profile);
        count_by_the_rule(tree, lane, counts);
    }

    g_autoptr(GArray) ranked = landmarks_ranked(landmarks);

    for (size_t frame = 0; frame < RANDOM_FRAMES; frame++)
        expected += counts[frame] > 0;
    ck_assert_uint_gt(expected, 10);
    ck_assert_uint_eq(ranked->len, expected);
    for (guint i = 0; i < ranked->len; i++) {
        const struct landmark *landmark = &g_array_index(ranked, struct landmark, i);

        ck_assert_int_eq(landmark->profiles,
                         counts[call_tree_frame(tree, &(struct frame){.name = landmark->name})]);
    }
}
END_TEST

START_TEST(firefox_has_the_published_landmarks)
{
    g_autofree char *text = shell_output("grep . " FIREFOX "/published-landmarks.txt");
    g_auto(GStrv) published = g_strsplit(g_strchomp(text), "\n", 0);

    shell_ok("fieldprof import " FIREFOX "/*.gz");

    const json_t *reply = ask("landmarks --min 6");

    assert_member(reply, "profiles", "10");
    ck_assert_uint_eq(json_array_size(at(reply, "landmarks")), 45);
    ck_assert_uint_eq(g_strv_length(published), 26);
    for (char **name = published; *name; name++)
        ck_assert_msg(row_named(reply, "landmarks", *name), "%s is missing", *name);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("landmarks");
    TCase *tests = suite_add_case(suite, "landmarks");
    TCase *samples = suite_add_sample_case(suite, "public samples");

    tcase_add_test(tests, a_landmark_branches_within_one_profile);
    tcase_add_test(tests, recursion_counts_once);
    tcase_add_test(tests, random_profiles_follow_the_rule);
    if (samples)
        tcase_add_test(samples, firefox_has_the_published_landmarks);
    return suite;
}
