/* Other projects' files, in the folder that FIELDPROF_SAMPLES names, against their own tools. */
#include "server/formats/units.h"
#include "tests/formats/support.h"

#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* The exit status by which Automake knows a test that did not run. */
#define SKIPPED 77

/* Imports each file that matches on its own, leaving it unpacked as `plain`. */
static void for_each_sample(const char *pattern, void (*check)(const char *path))
{
    g_autofree char *paths = g_build_filename(getenv("FIELDPROF_SAMPLES"), pattern, NULL);
    glob_t found;

    ck_assert_msg(glob(paths, GLOB_BRACE, NULL, &found) == 0, "there is no %s", paths);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        shell_ok("rm -f fieldprof.db* && fieldprof import '%s' && gzip -cdf <'%s' >plain",
                 found.gl_pathv[i], found.gl_pathv[i]);
        check(found.gl_pathv[i]);
    }
    globfree(&found);
}

static double number_from(const char *command)
{
    g_autofree char *text = shell_output("%s", command);

    return g_ascii_strtod(text, NULL);
}

static void assert_total(const char *path, const char *metric, double total, double expected,
                         double slack)
{
    ck_assert_msg(fabs(total - expected) <= slack, "%s: %s is %.0f, not %.0f", path, metric, total,
                  expected);
}

static void assert_stored(const char *path, const char *metric, double expected, double slack)
{
    assert_total(path, metric, (double)stored_total("", metric), expected, slack);
}

/* Prints each sample type's name, unit and total. */
static const char sum_pprof[] =
    "go tool pprof -symbolize=none -raw plain | awk '"
    "/^Samples:/ { getline; gsub(/\\[dflt\\]/, \"\"); count = split($0, types); next }"
    "/^Locations/ { for (i = 1; i <= count; i++) printf \"%s/%.0f\\n\", types[i], sums[i]; count = "
    "0 }"
    "/^[ 0-9]+:/ { for (i = 1; i <= count; i++) sums[i] += $i }'";

static void check_pprof(const char *path)
{
    g_autofree char *output = g_strchomp(shell_output("%s", sum_pprof));
    g_auto(GStrv) lines = g_strsplit(output, "\n", 0);

    ck_assert_msg(*lines, "pprof can't read %s", path);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) type = g_strsplit(*line, "/", 3);
        double scale = (double)(unit_nanoseconds(type[1]) ?: 1);

        assert_stored(path, type[0], g_ascii_strtod(type[2], NULL) * scale, 0);
    }
}

START_TEST(pprof_has_the_totals_of_go_tool_pprof)
{
    for_each_sample("{pprof,gperftools}/*", check_pprof);
}

/* DevTools lets the last sample last one mean interval, whatever the file's end. */
static void check_cpuprofile(const char *path)
{
    g_autofree char *totals = shell_output("node " READERS "/devtools.mjs totals plain");
    char *rest = NULL;
    double samples = g_ascii_strtod(totals, &rest);
    double time_ns = g_ascii_strtod(rest, NULL);

    assert_stored(path, "samples", samples, 0);
    assert_total(path, "the time", (double)(stored_total("", "cpu") + stored_total("", "idle")),
                 time_ns, time_ns / 1000 + 2 * time_ns / samples);
}

START_TEST(cpuprofile_has_the_totals_of_devtools)
{
    for_each_sample("cpuprofile/*", check_cpuprofile);
}

static void check_folded(const char *path)
{
    assert_stored(
        path, "samples",
        number_from("awk '!/^(#|\\/\\/)/ { sum += $NF } END { printf \"%f\", sum }' plain"), 0.5);
}

START_TEST(folded_has_the_sum_of_its_counts)
{
    for_each_sample("{folded/*,firefox-startup/*.gz,perf-script/expected/*}", check_folded);
}

/* The collapsers take the first kind of event, and weigh by period where there is one. Some
 * lose a last sample that no empty line follows. */
static void check_perf(const char *path)
{
    g_autofree char *stem = g_strndup(path, strlen(path) - strlen(".txt"));
    g_autofree char *folder = g_path_get_dirname(stem);
    g_autofree char *name = g_path_get_basename(stem);
    g_autofree char *sum_collapsed =
        g_strdup_printf("set -- '%s/expected/%s'-collapsed*; test ! -f \"$1\" || "
                        "awk '{ sum += $NF } END { printf \"%%.0f\", sum }' \"$1\"",
                        folder, name);
    double collapsed = number_from(sum_collapsed);
    g_autoptr(GBytes) file = load_file(path);
    g_autoptr(Profile) profile = read_profile(file);
    const struct lane *first = profile->lanes->pdata[0];
    double lost = number_from("tail -n 1 plain | grep -c '^\t' || true") *
                  (double)first->columns->values[first->count - 1];

    assert_stored(path, "samples",
                  number_from("grep -v '^#' plain | grep -cE '^[^\t]* [0-9/]+ .*:( |$)'"), 0);
    if (collapsed > 0)
        assert_stored(path, profile_metric_of(profile, first->columns)->name, collapsed, lost);
}

START_TEST(perf_has_the_totals_of_the_collapsers)
{
    for_each_sample("perf-script/*.txt", check_perf);
}

/* A sampled profile weighs its weights, and an evented one the time in which a frame is open. */
static double speedscope_weight(const json_t *profile)
{
    const json_t *item = NULL;
    size_t i = 0;
    int depth = 0;
    double sum = 0;

    json_array_foreach (json_object_get(profile, "weights"), i, item) {
        sum += json_number_value(item);
    }
    json_array_foreach (json_object_get(profile, "events"), i, item) {
        double at = json_number_value(json_object_get(item, "at"));

        if (*json_string_value(json_object_get(item, "type")) == 'O')
            sum -= depth++ == 0 ? at : 0;
        else
            sum += --depth == 0 ? at : 0;
    }
    return sum;
}

static void check_speedscope(const char *path)
{
    json_auto_t *file = json_load_file("plain", 0, NULL);
    const json_t *profiles = json_object_get(file, "profiles");
    const char *unit = json_string_value(json_object_get(json_array_get(profiles, 0), "unit"));
    const json_t *profile = NULL;
    size_t i = 0;
    double sum = 0;

    json_array_foreach (profiles, i, profile) {
        sum += speedscope_weight(profile);
    }
    if (unit_nanoseconds(unit))
        assert_stored(path, "cpu", sum * (double)unit_nanoseconds(unit), (double)i);
    else
        assert_stored(path, strcmp(unit, "none") == 0 ? "samples" : unit, sum, (double)i / 2);
}

START_TEST(speedscope_has_the_sum_of_its_weights)
{
    for_each_sample("speedscope/*", check_speedscope);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("samples");
    TCase *tests = suite_add_case(suite, "samples");

    if (!getenv("FIELDPROF_SAMPLES")) {
        puts("FIELDPROF_SAMPLES is not set");
        exit(SKIPPED);
    }
    tcase_add_test(tests, pprof_has_the_totals_of_go_tool_pprof);
    tcase_add_test(tests, cpuprofile_has_the_totals_of_devtools);
    tcase_add_test(tests, folded_has_the_sum_of_its_counts);
    tcase_add_test(tests, perf_has_the_totals_of_the_collapsers);
    tcase_add_test(tests, speedscope_has_the_sum_of_its_weights);
    return suite;
}
