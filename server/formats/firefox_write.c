/* The Firefox Profiler's processed format. Unlike the Gecko format it has weights, and takes
 * names as they are. The viewer upgrades older versions, and refuses newer ones than its own. */
#include "server/formats/firefox_write.h"

#include "server/formats/text.h"
#include "server/formats/units.h"
#include "server/formats/writers.h"

#include <stdio.h>

/* The first in which threads share their stacks, and the Gecko version of its day. */
#define PROCESSED_VERSION 60
#define GECKO_VERSION 33
#define RESOURCE_UNKNOWN "0"
#define CODE_CATEGORY "Code"

int64_t firefox_stack(struct firefox *firefox, uint32_t node)
{
    return (int64_t)extract_node(firefox->extract, node) - 1;
}

/* Writes a number that refers to a table, or null for -1. */
static void write_reference(struct json_out *out, const char *key, int64_t row)
{
    if (row < 0)
        out_literal(out, key, "null");
    else
        out_integer(out, key, row);
}

static void write_constant_column(struct json_out *out, const char *key, const char *json,
                                  size_t count)
{
    out_array(out, key);
    for (size_t i = 0; i < count; i++)
        out_literal(out, NULL, json);
    out_end_array(out);
}

/* An array with an element for each `i` below `count`. */
#define WRITE_COLUMN(out, key, count, write, value)                                                \
    do {                                                                                           \
        out_array(out, key);                                                                       \
        for (size_t i = 0; i < (count); i++)                                                       \
            write(out, NULL, value);                                                               \
        out_end_array(out);                                                                        \
    } while (0)

/* Samples without a time follow the others, one after another. */
static void give_times(const struct export *export, struct export_row *rows, size_t count)
{
    int64_t end_ns = 0;

    for (size_t i = 0; i < count; i++) {
        if (rows[i].time_ns == INT64_MAX)
            rows[i].time_ns = end_ns;
        end_ns = rows[i].time_ns + (export_is_time(export) ? rows[i].value : NS_PER_MS);
    }
}

static void write_samples(struct firefox *firefox, struct export_row *rows, size_t count)
{
    struct json_out *out = firefox->out;
    const struct export *export = firefox->export;

    give_times(export, rows, count);
    out_object(out, "samples");
    out_integer(out, "length", (int64_t)count);
    WRITE_COLUMN(out, "stack", count, write_reference, firefox_stack(firefox, rows[i].node));
    WRITE_COLUMN(out, "time", count, out_milliseconds, firefox->origin_ns + rows[i].time_ns);
    if (export_is_time(export)) {
        out_text(out, "weightType", "tracing-ms");
        WRITE_COLUMN(out, "weight", count, out_milliseconds, rows[i].value);
        /* Without it, the graph of activity would fill the gaps between samples. */
        WRITE_COLUMN(out, "threadCPUDelta", count, out_integer,
                     rows[i].waiting ? 0 : rows[i].value);
    } else {
        out_text(out, "weightType", strcmp(export->metric.unit, UNIT_BYTES) ? "samples" : "bytes");
        WRITE_COLUMN(out, "weight", count, out_integer, rows[i].value);
    }
    out_end_object(out);
}

static const char *process_name(const struct firefox *firefox)
{
    static const char *const labels[] = {"process_name", "process", "product"};

    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++)
        if (*labels_get(&firefox->profile->labels, labels[i]))
            return labels_get(&firefox->profile->labels, labels[i]);
    return firefox->export->title;
}

static void write_thread(struct firefox *firefox, size_t process, uint32_t number,
                         struct export_row *rows, size_t count)
{
    struct json_out *out = firefox->out;
    const struct thread *thread = &g_array_index(firefox->profile->threads, struct thread, number);
    bool is_main = strcmp(labels_get(&thread->labels, "thread"), "main") == 0;
    g_autofree char *name = export_thread_name(firefox->profile, number);
    /* Both must be unique in the file, which real ones from many machines are not. */
    g_autofree char *pid = g_strdup_printf("%zu", process + 1);
    g_autofree char *tid = g_strdup_printf("%s.%u", pid, number + 1);

    out_object(out, NULL);
    out_text(out, "name", name);
    out_literal(out, "isMainThread", is_main ? "true" : "false");
    out_text(out, "processType", "default");
    out_text(out, "processName", process_name(firefox));
    out_text(out, "pid", pid);
    out_text(out, "tid", tid);
    out_milliseconds(out, "processStartupTime", firefox->origin_ns);
    out_literal(out, "processShutdownTime", "null");
    out_milliseconds(out, "registerTime", firefox->origin_ns);
    out_literal(out, "unregisterTime", "null");
    out_literal(out, "pausedRanges", "[]");
    write_samples(firefox, rows, count);
    firefox_write_markers(firefox, number);
    out_end_object(out);
}

/* Profiles that share a clock are placed by it: a flow's ends may be microseconds apart. */
static int64_t start_of(const struct export *export, const struct profile *profile)
{
    for (size_t i = 0; profile->clock_id && i < export->profile_count; i++) {
        const struct profile *first = export->profiles[i];

        if (first->clock_id == profile->clock_id &&
            ABS(profile->start_clock_ns - first->start_clock_ns) < 365 * NS_PER_DAY)
            return first->start_ns + (profile->start_clock_ns - first->start_clock_ns);
    }
    return profile->start_ns;
}

static void write_process(struct firefox *firefox, size_t process, int64_t file_start_ns)
{
    const struct profile *profile = firefox->export->profiles[process];
    g_autoptr(GArray) all = export_rows(firefox->export, profile, true);
    guint end = 0;

    firefox->profile = profile;
    firefox->origin_ns = start_of(firefox->export, profile) - file_start_ns;
    firefox->next_marker = firefox->next_value = firefox->next_flow_end = 0;
    for (uint32_t thread = 0; thread < profile->threads->len; thread++) {
        guint first = end;
        bool has_markers =
            firefox->next_marker < profile->markers->len &&
            g_array_index(profile->markers, struct marker, firefox->next_marker).thread == thread;

        while (end < all->len && g_array_index(all, struct export_row, end).thread == thread)
            end++;
        /* The viewer refuses a file with no thread. */
        if (end > first || has_markers || (thread == 0 && all->len + profile->markers->len == 0))
            write_thread(firefox, process, thread,
                         end > first ? &g_array_index(all, struct export_row, first) : NULL,
                         end - first);
    }
}

/* The viewer's functions are frames without their lines. Returns each frame's. */
static uint32_t *write_functions(struct firefox *firefox)
{
    struct json_out *out = firefox->out;
    const struct call_tree *tree = firefox->extract->tree;
    g_autoptr(CallTree) functions = call_tree_new();
    g_autoptr(StringTable) files = string_table_new();
    uint32_t *function_of = g_new(uint32_t, tree->frame_count);

    for (uint32_t i = 0; i < tree->frame_count; i++) {
        const struct frame *frame = &tree->frames[i];
        /* The two numbers ride along as a line and an offset. */
        struct frame function = {.line = string_table_number(firefox->strings, frame->name),
                                 .offset = string_table_number(files, frame->file),
                                 .module = frame->module};

        function_of[i] = call_tree_frame(functions, &function);
    }

    const struct frame *rows = functions->frames;
    size_t count = functions->frame_count;

    out_object(out, "funcTable");
    out_integer(out, "length", (int64_t)count);
    WRITE_COLUMN(out, "name", count, out_integer, rows[i].line);
    WRITE_COLUMN(out, "resource", count, out_integer, (int64_t)rows[i].module - 1);
    WRITE_COLUMN(out, "source", count, write_reference, (int64_t)rows[i].offset - 1);
    write_constant_column(out, "isJS", "false", count);
    write_constant_column(out, "relevantForJS", "false", count);
    write_constant_column(out, "lineNumber", "null", count);
    write_constant_column(out, "columnNumber", "null", count);
    out_end_object(out);

    count = files->strings->len - 1;
    out_object(out, "sources");
    out_integer(out, "length", (int64_t)count);
    WRITE_COLUMN(out, "filename", count, out_integer,
                 string_table_number(firefox->strings, files->strings->pdata[i + 1]));
    write_constant_column(out, "uuid", "null", count);
    out_end_object(out);
    return function_of;
}

static void write_frames(struct firefox *firefox)
{
    struct json_out *out = firefox->out;
    const struct call_tree *tree = firefox->extract->tree;
    g_autofree uint32_t *function_of = write_functions(firefox);
    uint32_t category = string_table_number(firefox->categories, CODE_CATEGORY);
    size_t count = tree->frame_count;

    out_object(out, "frameTable");
    out_integer(out, "length", (int64_t)count);
    WRITE_COLUMN(out, "func", count, out_integer, function_of[i]);
    WRITE_COLUMN(out, "line", count, write_reference, (int64_t)tree->frames[i].line ?: -1);
    WRITE_COLUMN(out, "category", count, out_integer, category);
    write_constant_column(out, "subcategory", "0", count);
    write_constant_column(out, "address", "-1", count);
    write_constant_column(out, "inlineDepth", "0", count);
    write_constant_column(out, "nativeSymbol", "null", count);
    write_constant_column(out, "innerWindowID", "0", count);
    write_constant_column(out, "column", "null", count);
    out_end_object(out);
}

static void write_shared(struct firefox *firefox)
{
    struct json_out *out = firefox->out;
    const struct call_tree *tree = firefox->extract->tree;
    size_t count = tree->node_count - 1;

    out_object(out, "shared");
    out_object(out, "stackTable");
    out_integer(out, "length", (int64_t)count);
    WRITE_COLUMN(out, "frame", count, out_integer, tree->nodes[i + 1].frame);
    WRITE_COLUMN(out, "prefix", count, write_reference, (int64_t)tree->nodes[i + 1].parent - 1);
    out_end_object(out);
    write_frames(firefox);

    count = tree->module_count - 1;
    out_object(out, "resourceTable");
    out_integer(out, "length", (int64_t)count);
    WRITE_COLUMN(out, "name", count, out_integer,
                 string_table_number(firefox->strings, tree->modules[i + 1].name));
    write_constant_column(out, "type", RESOURCE_UNKNOWN, count);
    write_constant_column(out, "lib", "null", count);
    write_constant_column(out, "host", "null", count);
    out_end_object(out);
    out_literal(out, "nativeSymbols",
                "{\"length\":0,\"libIndex\":[],\"address\":[],\"name\":[],\"functionSize\":[]}");
    WRITE_COLUMN(out, "stringArray", firefox->strings->strings->len, out_text,
                 firefox->strings->strings->pdata[i]);
    out_end_object(out);
}

static void write_categories(struct firefox *firefox)
{
    static const char *const colors[] = {"blue",  "green",   "orange", "purple",
                                         "brown", "magenta", "yellow", "lightblue"};
    const GPtrArray *names = firefox->categories->strings;
    struct json_out *out = firefox->out;

    out_array(out, "categories");
    for (guint i = 0; i < names->len; i++) {
        out_object(out, NULL);
        out_text(out, "name", i ? names->pdata[i] : "Other");
        out_text(out, "color", i ? colors[(i - 1) % G_N_ELEMENTS(colors)] : "grey");
        out_literal(out, "subcategories", "[\"Other\"]");
        out_end_object(out);
    }
    out_end_array(out);
}

static void write_meta(struct firefox *firefox, int64_t start_ns)
{
    struct json_out *out = firefox->out;

    out_object(out, "meta");
    out_integer(out, "preprocessedProfileVersion", PROCESSED_VERSION);
    out_integer(out, "version", GECKO_VERSION);
    out_text(out, "product", firefox->export->title);
    out_text(out, "importedFrom", "fieldprof");
    out_milliseconds(out, "startTime", start_ns);
    out_milliseconds(out, "interval", firefox->export->profiles[0]->period_ns ?: NS_PER_MS);
    out_integer(out, "processType", 0);
    out_integer(out, "stackwalk", 1);
    out_literal(out, "symbolicated", "true");
    out_literal(out, "symbolicationNotSupported", "true");
    out_literal(out, "usesOnlyOneStackType", "true");
    out_literal(out, "sourceCodeIsNotOnSearchfox", "true");
    out_literal(out, "sampleUnits",
                "{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"ns\"}");
    write_categories(firefox);
    firefox_write_schemas(firefox);
    out_end_object(out);
}

GBytes *firefox_write(const struct export *export, G_GNUC_UNUSED GError **error)
{
    g_autoptr(Extract) extract = extract_new(export->tree);
    g_autoptr(StringTable) strings = string_table_new();
    g_autoptr(StringTable) categories = string_table_new();
    g_autoptr(GHashTable) schemas =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_hash_table_unref);
    g_autoptr(GStringChunk) text = g_string_chunk_new(BUFSIZ);
    struct firefox firefox = {export,     out_new(), extract,     strings,
                              categories, schemas,   .text = text};
    int64_t start_ns = INT64_MAX;

    for (size_t i = 0; i < export->profile_count; i++)
        start_ns = MIN(start_ns, start_of(export, export->profiles[i]));
    string_table_number(categories, CODE_CATEGORY);
    out_object(firefox.out, NULL);
    out_literal(firefox.out, "libs", "[]");
    out_array(firefox.out, "threads");
    for (size_t i = 0; i < export->profile_count; i++)
        write_process(&firefox, i, start_ns);
    out_end_array(firefox.out);
    write_shared(&firefox);
    write_meta(&firefox, start_ns);
    out_end_object(firefox.out);
    return out_finish(firefox.out);
}
