#include "tests/formats/support.h"

#include "server/formats/wire_names.h"
#include "server/formats/writers.h"
#include "server/profile/validate.h"

#include <inttypes.h>
#include <string.h>

static struct import *read_valid(GBytes *file, GError **error)
{
    g_autoptr(Import) import = import_read(file, NULL, 0, error);

    for (guint i = 0; import && i < import->profiles->len; i++)
        if (!profile_validate(import->profiles->pdata[i], error))
            return NULL;
    return g_steal_pointer(&import);
}

struct profile *read_profile(GBytes *file)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Import) import = read_valid(file, &error);

    assert_ok(import, error);
    ck_assert_uint_eq(import->profiles->len, 1);
    return g_ptr_array_steal_index(import->profiles, 0);
}

struct profile *read_text(const char *text)
{
    g_autoptr(GBytes) file = g_bytes_new(text, strlen(text));

    return read_profile(file);
}

GBytes *load_file(const char *path)
{
    g_autoptr(GError) error = NULL;
    char *data = NULL;
    gsize size = 0;

    assert_ok(g_file_get_contents(path, &data, &size, &error), error);
    return g_bytes_new_take(data, size);
}

void save_file(const char *path, GBytes *content)
{
    g_autoptr(GError) error = NULL;

    assert_ok(g_file_set_contents(path, g_bytes_get_data(content, NULL),
                                  (gssize)g_bytes_get_size(content), &error),
              error);
}

void assert_refused(GBytes *file, const char *fault)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Import) import = read_valid(file, &error);

    ck_assert_msg(!import, "it was accepted, despite: %s", fault);
    assert_holds(error->message, fault);
}

void assert_text_refused(const char *text, const char *fault)
{
    g_autoptr(GBytes) file = g_bytes_new(text, strlen(text));

    assert_refused(file, fault);
}

static char *stack_text(const struct call_tree *tree, uint32_t node)
{
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    GString *text = g_string_new(NULL);

    call_tree_stack(tree, node, frames);
    for (guint i = 0; i < frames->len; i++) {
        const struct frame *frame = &tree->frames[g_array_index(frames, uint32_t, i)];

        g_string_append(text, i ? ";" : "");
        if (frame->name)
            g_string_append(text, frame->name);
        else
            g_string_append_printf(text, "%s+0x%" PRIx64, tree->modules[frame->module].name,
                                   frame->offset);
    }
    return g_string_free(text, FALSE);
}

static int compare_texts(const void *one, const void *other, G_GNUC_UNUSED void *context)
{
    return strcmp(one, other);
}

static gboolean append_line(void *stack, void *value, void *text)
{
    if (value)
        g_string_append_printf(text, "%s %zu\n", (char *)stack, GPOINTER_TO_SIZE(value));
    return FALSE;
}

char *stacks_of(const struct profile *profile, const char *metric)
{
    g_autoptr(GTree) sums = g_tree_new_full(compare_texts, NULL, g_free, NULL);
    GString *text = g_string_new(NULL);

    for (guint i = 0; i < profile->lanes->len; i++) {
        const struct lane *lane = profile->lanes->pdata[i];
        const struct column *column = lane_column(profile, lane, metric);

        for (size_t row = 0; column && row < lane->count; row++) {
            char *stack = stack_text(profile->tree, lane->nodes[row]);
            size_t sum = GPOINTER_TO_SIZE(g_tree_lookup(sums, stack)) + column->values[row];

            g_tree_insert(sums, stack, GSIZE_TO_POINTER(sum));
        }
    }
    g_tree_foreach(sums, append_line, text);
    return g_string_free(text, FALSE);
}

char *sorted_stacks(const char *folded)
{
    g_autoptr(Profile) profile = read_text(folded);

    return stacks_of(profile, "samples");
}

char *stored_stacks(const char *arguments)
{
    g_autofree char *folded = shell_output("fieldprof export --format folded %s", arguments);

    return sorted_stacks(folded);
}

int64_t stored_total(const char *arguments, const char *metric)
{
    json_auto_t *summary = shell_json("fieldprof summary --json %s", arguments);
    const json_t *found = json_object_get(json_object_get(summary, "metrics"), metric);

    return json_integer_value(json_object_get(found, "total"));
}

void assert_same_lines(char *actual, char *expected, int line)
{
    size_t same = 0;

    for (size_t i = 0; actual[i] && actual[i] == expected[i]; i++)
        same = actual[i] == '\n' ? i + 1 : same;
    ck_assert_msg(*expected && strcmp(actual, expected) == 0,
                  "line %d: from byte %zu on, got:\n%.600s\nbut expected:\n%.600s", line, same,
                  actual + same, expected + same);
    g_free(actual);
    g_free(expected);
}

void store_profile(struct profile *profile)
{
    g_autoptr(GBytes) upload = wire_write(&profile, 1, 0, NULL);

    save_file("upload", upload);
    shell_ok("fieldprof import upload");
}

const struct metric *metric_of(const struct profile *profile, const char *name)
{
    for (guint i = 0; i < profile->metrics->len; i++)
        if (strcmp(g_array_index(profile->metrics, struct metric, i).name, name) == 0)
            return &g_array_index(profile->metrics, struct metric, i);
    ck_abort_msg("there is no metric %s", name);
    return NULL;
}

int64_t total_of(const struct profile *profile, const char *metric)
{
    int64_t total = 0;

    for (guint i = 0; i < profile->lanes->len; i++) {
        const struct column *column = lane_column(profile, profile->lanes->pdata[i], metric);

        total += column ? column->total : 0;
    }
    return total;
}

#define PICK(random, array) (array)[g_rand_int_range(random, 0, G_N_ELEMENTS(array))]

static uint32_t random_stack(GRand *random, struct call_tree *tree)
{
    static const char *const names[] = {
        "main",  "run loop",    "std::vector<int>::at", "operator\"\" _s", "#private",  "größe",
        "a & b", "back\\slash", "f (in XUL) + 52",      "0x1234",          "</script>", "{closure}",
        "7"};
    static const struct module modules[] = {{"app", "00ff10", false}, {"libc.so.6", "ab12", false}};
    uint32_t node = ROOT_NODE;

    for (int depth = g_rand_int_range(random, 1, 12); depth > 0; depth--) {
        struct frame frame = {.name = PICK(random, names),
                              .module = call_tree_module(tree, &PICK(random, modules))};

        node = call_tree_child(tree, node, call_tree_frame(tree, &frame));
    }
    return node;
}

static void add_random_samples(GRand *random, struct profile *profile, uint32_t thread)
{
    static const uint32_t metrics[] = {WIRE_CPU, WIRE_CPU, WIRE_CPU, WIRE_BLOCKED, WIRE_IDLE};
    static const char *const tabs[] = {"", "", "one", "two"};
    int64_t time_ns = 0;

    for (int count = g_rand_int_range(random, 20, 60); count > 0; count--) {
        uint32_t metric = PICK(random, metrics);
        int64_t weight = g_rand_int_range(random, 1, 200) * 100 * NS_PER_US;
        g_auto(Labels) labels = {0};

        labels_set(&labels, "tab", PICK(random, tabs));
        labels_set(&labels, "wait", metric == WIRE_BLOCKED ? "io" : NULL);
        lane_append(profile_lane(profile, thread, &labels, &metric, 1, true),
                    random_stack(random, profile->tree), time_ns, &weight);
        time_ns += weight;
    }
    profile->duration_ns = MAX(profile->duration_ns, time_ns);
}

/* Each thread's "load" causes a flow that the next thread's "load" takes up. */
static void add_markers(GRand *random, struct profile *profile, uint32_t thread)
{
    uint32_t first = profile->markers->len;
    struct marker markers[] = {
        {NS_PER_MS, 5 * NS_PER_MS, 16 * NS_PER_MS, thread, 0, NO_NODE, .weight = 1},
        {2 * NS_PER_MS, 0, 0, thread, 1, random_stack(random, profile->tree), 3, .instant = true},
        {9 * NS_PER_MS, NS_PER_MS, 0, thread, 0, NO_NODE, 1, .unfinished = true},
    };
    struct marker_value values[] = {
        {first, MARKER_VALUE_INTEGER, "bytes", .integer = -4096},
        {first, MARKER_VALUE_TEXT, "type", .text = "text/html"},
        {first + 1, MARKER_VALUE_REAL, "ratio", .real = 0.25},
    };
    struct flow_end ends[] = {{0xabc0 + thread, first, false}, {0xabc1 + thread, first, true}};
    struct marker_tally tally = {thread, 1, 3, 2};

    g_array_append_vals(profile->markers, markers, G_N_ELEMENTS(markers));
    g_array_append_vals(profile->marker_values, values, G_N_ELEMENTS(values));
    g_array_append_vals(profile->flow_ends, ends, G_N_ELEMENTS(ends));
    g_array_append_val(profile->marker_tallies, tally);
}

struct profile *random_profile(uint32_t seed)
{
    static const struct marker_site sites[] = {{"network", "load"}, {"input", "click"}};
    static const char *const kinds[] = {"main", "io", "worker"};
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GError) error = NULL;
    struct profile *profile = profile_new(NULL);

    memcpy(profile->id.bytes, &(uint32_t){seed + 1}, sizeof seed);
    profile->start_ns = (1700000000 + seed) * NS_PER_SECOND;
    profile->period_ns = 10 * NS_PER_MS;
    labels_set(&profile->labels, "product", "editor");
    labels_set(&profile->labels, "trigger", "startup");
    g_array_append_vals(profile->metrics, wire_metrics, WIRE_METRIC_COUNT);
    g_array_append_vals(profile->marker_sites, sites, G_N_ELEMENTS(sites));
    for (uint32_t thread = 0; thread <= seed % G_N_ELEMENTS(kinds); thread++) {
        g_auto(Labels) labels = {0};

        labels_set(&labels, "thread", kinds[thread]);
        profile_add_thread(profile, 100 + thread, &labels);
        add_random_samples(random, profile, thread);
        add_markers(random, profile, thread);
    }
    assert_ok(profile_validate(profile, &error), error);
    return profile;
}
