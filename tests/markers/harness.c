#include "tests/markers/harness.h"

#include <check.h>
#include <inttypes.h>

#include "client/unwind/stack.h"

#define FAKE_STACK_DEPTH 36
/* Slow, so that a site is over its share even when a loaded machine stretches the time. */
#define FAKE_WALK_NS 3000

#define CELL(thread, column, row) ((thread)->n_##column ? (thread)->column[row] : 0)

static uint64_t window_start_ns;

void spin(uint64_t duration_ns)
{
    for (uint64_t end_ns = now_ns() + duration_ns; now_ns() < end_ns;)
        continue;
}

size_t capture_here(void *record, size_t capacity, const void *return_address)
{
    struct stack *stack = record;

    if (capacity < STACK_SIZE_OF(FAKE_STACK_DEPTH) || !markers_own_thread_is_recording(0))
        abort();
    *stack = (struct stack){STACK_COMPLETE, FAKE_STACK_DEPTH};
    for (size_t i = 0; i < FAKE_STACK_DEPTH; i++)
        stack->frames[i] = (uintptr_t)return_address + i;
    spin(FAKE_WALK_NS);
    return STACK_SIZE_OF(FAKE_STACK_DEPTH);
}

static uint32_t add_string(void *context, const char *text, size_t size)
{
    g_ptr_array_add(context, g_strndup(text, size));
    return ((GPtrArray *)context)->len;
}

static uint32_t add_node(void *context, const void *record, size_t size)
{
    const struct stack *stack = record;

    (void)context;
    if (size != STACK_SIZE_OF(FAKE_STACK_DEPTH) ||
        stack->frames[FAKE_STACK_DEPTH - 1] != stack->frames[0] + FAKE_STACK_DEPTH - 1)
        ck_abort_msg("a stack came back changed");
    return FIELDPROF__WIRE__ROOT__ROOT_COUNT;
}

static struct taken *take(uint32_t thread, uint64_t from_ns, uint64_t until_ns, bool keep)
{
    struct taken *taken = g_new0(struct taken, 1);

    taken->strings = g_ptr_array_new_with_free_func(g_free);
    taken->tables = (struct marker_tables){taken->strings, add_string, add_node};
    taken->export = markers_export_begin(&taken->tables, thread, from_ns, until_ns, keep);
    while (markers_export_thread_id(taken->export, taken->thread_count))
        taken->thread_count++;
    taken->threads = g_new0(Fieldprof__Wire__Thread, taken->thread_count);
    for (size_t i = 0; i < taken->thread_count; i++) {
        taken->threads[i].id = markers_export_thread_id(taken->export, i);
        markers_export_thread(taken->export, &taken->threads[i]);
    }
    markers_export_profile(taken->export, &taken->profile);
    taken->profile.start_clock_ns = from_ns;
    return taken;
}

void open_window(void)
{
    markers_start();
    window_start_ns = now_ns();
    markers_record(true);
}

struct taken *take_collected(uint64_t until_ns, bool keep)
{
    uint64_t from_ns = window_start_ns;

    if (!keep)
        window_start_ns = until_ns;
    return take(0, from_ns, until_ns, keep);
}

struct taken *take_window(bool keep)
{
    uint64_t until_ns = now_ns();

    markers_collect();
    return take_collected(until_ns, keep);
}

struct taken *close_window(void)
{
    markers_record(false);
    return take_window(false);
}

struct taken *take_incident(const struct marker_incident *incident)
{
    return take(incident->thread, incident->from_ns, incident->until_ns, false);
}

void taken_free(struct taken *taken)
{
    markers_export_end(taken->export);
    g_ptr_array_unref(taken->strings);
    g_free(taken->threads);
    g_free(taken);
}

static const char *string(const struct taken *taken, uint64_t reference)
{
    return taken->strings->pdata[reference - 1];
}

static const char *site_name(const struct taken *taken, uint32_t site)
{
    return string(taken, taken->profile.site_name[site]);
}

static void append_details(GString *text, const struct taken *taken,
                           const Fieldprof__Wire__Thread *thread, size_t row)
{
    size_t start = text->len;

    for (size_t i = 0; i < thread->n_value_marker; i++) {
        double real;

        if (thread->value_marker[i] != row)
            continue;
        memcpy(&real, &thread->value_bits[i], sizeof real);
        g_string_append_printf(text, " %s=", string(taken, thread->value_name[i]));
        if (thread->value_type[i] == FIELDPROF__WIRE__VALUE_TYPE__VALUE_TEXT)
            g_string_append(text, string(taken, thread->value_bits[i]));
        else if (thread->value_type[i] == FIELDPROF__WIRE__VALUE_TYPE__VALUE_REAL)
            g_string_append_printf(text, "%g", real);
        else
            g_string_append_printf(text, "%" PRId64, (int64_t)thread->value_bits[i]);
    }
    for (size_t i = 0; i < thread->n_flow_marker; i++)
        if (thread->flow_marker[i] == row)
            g_string_append_printf(text, " %c%" PRIx64, thread->flow_out[i] ? '>' : '<',
                                   thread->flow_id[i]);
    if (text->len > start) {
        text->str[start] = '[';
        g_string_append_c(text, ']');
    }
}

const char *taken_text(const struct taken *taken)
{
    static GString *text;

    text = text ? g_string_truncate(text, 0) : g_string_new(NULL);
    for (const Fieldprof__Wire__Thread *thread = taken->threads;
         thread < taken->threads + taken->thread_count; thread++) {
        for (size_t row = 0; row < thread->n_marker_site; row++) {
            uint32_t flags = CELL(thread, marker_flags, row);

            g_string_append_printf(text, "%s%s%s%s%s",
                                   !text->len ? ""
                                   : row      ? " "
                                              : " | ",
                                   site_name(taken, thread->marker_site[row]),
                                   flags & FIELDPROF__WIRE__MARKER_FLAG__MARKER_UNFINISHED ? "*"
                                                                                           : "",
                                   flags & FIELDPROF__WIRE__MARKER_FLAG__MARKER_INSTANT ? "!" : "",
                                   CELL(thread, marker_node, row) ? "@" : "");
            append_details(text, taken, thread, row);
        }
    }
    return text->str;
}

static void add_thread_sums(struct site_sums *sums, const struct taken *taken,
                            const Fieldprof__Wire__Thread *thread, const char *name)
{
    uint64_t count = 0;

    for (size_t row = 0; row < thread->n_marker_site; row++) {
        if (row && thread->marker_start_delta_ns[row] < 0)
            ck_abort_msg("markers are out of order");
        if (strcmp(site_name(taken, thread->marker_site[row]), name) != 0)
            continue;
        count++;
        sums->recorded++;
        sums->with_stack += CELL(thread, marker_node, row) != 0;
        sums->weight += MAX(CELL(thread, marker_weight, row), 1);
    }
    for (size_t i = 0; i < thread->n_value_marker; i++)
        if (strcmp(site_name(taken, thread->marker_site[thread->value_marker[i]]), name) == 0)
            sums->weighted_values += thread->value_bits[i] *
                                     MAX(CELL(thread, marker_weight, thread->value_marker[i]), 1);
    for (size_t row = 0; row < thread->n_tally_site; row++) {
        if (strcmp(site_name(taken, thread->tally_site[row]), name) == 0) {
            count = thread->tally_count[row];
            sums->stacks_skipped += CELL(thread, tally_stacks_skipped, row);
        }
    }
    sums->count += count;
}

struct site_sums taken_sums(const struct taken *taken, const char *name)
{
    struct site_sums sums = {0};

    for (size_t i = 0; i < taken->thread_count; i++)
        add_thread_sums(&sums, taken, &taken->threads[i], name);
    return sums;
}

uint64_t taken_overflow(const struct taken *taken)
{
    return taken->profile.n_losses ? taken->profile.losses[0]->count : 0;
}
