/* Turns the log into a profile's columns. */
#include <string.h>

#include "client/markers/hooks.h"
#include "client/markers/log.h"
#include "client/markers/switches.h"

#define OVERFLOW_REASON "marker_overflow"

/* Thread ids have at most 22 bits. */
#define RADIX_BITS 11
#define RADIX_SIZE (1u << RADIX_BITS)

/* A record or a tally that the profile gets. */
struct pick {
    uint32_t thread;
    uint32_t index : 31;
    uint32_t is_tally : 1;
};

struct site_count {
    uint64_t count;
    uint64_t stacks_skipped;
    bool thinned;
};

struct marker_export {
    struct arena arena;
    const struct marker_tables *tables;
    uint64_t from_ns;
    uint64_t until_ns;
    uint64_t oldest_ns; /* what ended before this is left out */
    bool keep;
    bool is_incident;

    Fieldprof__Wire__Thread *threads; /* only their marker columns are filled */
    size_t thread_count;

    uint32_t site_count;
    uint32_t site_rows[NAMES_LIMIT]; /* by the site's number: its row plus one */
    uint32_t site_category[NAMES_LIMIT];
    uint32_t site_name[NAMES_LIMIT];
    struct site_count counts[NAMES_LIMIT]; /* of the thread at hand, by row */

    Fieldprof__Wire__Loss loss;
    Fieldprof__Wire__Loss *losses[1];
};

/* An interval that is still open belongs to the next window, if recording goes on. */
static bool wants_record(const struct marker_export *export, uint32_t thread,
                         const struct record *record)
{
    if (record->gone)
        return false;
    if (thread)
        return record->thread == thread && record->start_ns >= export->from_ns &&
               record->start_ns < export->until_ns;
    return record->holder ? export->keep : record->end_ns >= export->oldest_ns;
}

static bool wants_tally(const struct marker_export *export, uint32_t thread,
                        const struct tally *tally)
{
    return !tally->gone && tally->time_ns >= export->oldest_ns &&
           (!thread || (tally->thread == thread && tally->time_ns <= export->until_ns));
}

/* Stable, so that each thread's records stay in order. qsort() is neither, and may allocate. */
static void sort_by_digit(struct pick *to, const struct pick *from, size_t count, unsigned shift,
                          uint32_t *starts)
{
    memset(starts, 0, (RADIX_SIZE + 1) * sizeof *starts);
    for (size_t i = 0; i < count; i++)
        starts[(from[i].thread >> shift) % RADIX_SIZE + 1]++;
    for (size_t digit = 1; digit < RADIX_SIZE; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[(from[i].thread >> shift) % RADIX_SIZE]++] = from[i];
}

static struct pick *pick_by_thread(struct marker_export *export, uint32_t thread, size_t *count)
{
    size_t most = marker_log.records.count + marker_log.tallies.count;
    struct pick *picks = arena_new(&export->arena, struct pick, most);
    struct pick *spare = arena_new(&export->arena, struct pick, most);
    uint32_t *starts = arena_new(&export->arena, uint32_t, RADIX_SIZE + 1);

    *count = 0;
    if (export->arena.failed)
        return NULL;
    for (size_t i = 0; i < marker_log.records.count; i++)
        if (wants_record(export, thread, &marker_log.records.items[i]))
            picks[(*count)++] = (struct pick){marker_log.records.items[i].thread, i, false};
    for (size_t i = 0; i < marker_log.tallies.count; i++)
        if (wants_tally(export, thread, &marker_log.tallies.items[i]))
            picks[(*count)++] = (struct pick){marker_log.tallies.items[i].thread, i, true};
    sort_by_digit(spare, picks, *count, 0, starts);
    sort_by_digit(picks, spare, *count, RADIX_BITS, starts);
    return picks;
}

static uint32_t string(const struct marker_export *export, const char *text, size_t size)
{
    return export->tables->string(export->tables->context, text, size);
}

static uint32_t site_row(struct marker_export *export, uint32_t site)
{
    if (!export->site_rows[site]) {
        const char *category = site_texts(site);
        const char *name = category + strlen(category) + 1;

        export->site_category[export->site_count] = string(export, category, strlen(category));
        export->site_name[export->site_count] = string(export, name, strlen(name));
        export->site_rows[site] = ++export->site_count;
    }
    return export->site_rows[site] - 1;
}

static bool is_flow(const struct event *event)
{
    return event->kind == EVENT_FLOW_OUT || event->kind == EVENT_FLOW_IN;
}

#define MAKE_COLUMN(name, rows)                                                                    \
    (thread->name = arena_allocate(&export->arena, (rows) * sizeof *thread->name))

static bool make_columns(struct marker_export *export, Fieldprof__Wire__Thread *thread,
                         const struct pick *picks, size_t count)
{
    size_t tallies = least(count, NAMES_LIMIT);
    size_t values = 0;
    size_t flows = 0;

    for (size_t i = 0; i < count && !picks[i].is_tally; i++)
        for (const struct detail *detail =
                 log_detail(marker_log.records.items[picks[i].index].first_detail);
             detail; detail = log_detail(detail->next))
            ++*(is_flow((const struct event *)detail->event) ? &flows : &values);
    MAKE_COLUMN(marker_site, count);
    MAKE_COLUMN(marker_start_delta_ns, count);
    MAKE_COLUMN(marker_duration_ns, count);
    MAKE_COLUMN(marker_flags, count);
    MAKE_COLUMN(marker_node, count);
    MAKE_COLUMN(marker_weight, count);
    MAKE_COLUMN(marker_budget_ns, count);
    MAKE_COLUMN(value_marker, values);
    MAKE_COLUMN(value_name, values);
    MAKE_COLUMN(value_type, values);
    MAKE_COLUMN(value_bits, values);
    MAKE_COLUMN(flow_marker, flows);
    MAKE_COLUMN(flow_id, flows);
    MAKE_COLUMN(flow_out, flows);
    MAKE_COLUMN(tally_site, tallies);
    MAKE_COLUMN(tally_count, tallies);
    MAKE_COLUMN(tally_stacks_skipped, tallies);
    return !export->arena.failed;
}

#define APPEND(column, value) (thread->column[thread->n_##column++] = (value))

static void add_detail(const struct marker_export *export, Fieldprof__Wire__Thread *thread,
                       const struct event *event)
{
    const struct value_event *value = (const struct value_event *)event_rest(event);
    uint32_t marker = thread->n_marker_site - 1;

    if (is_flow(event)) {
        APPEND(flow_marker, marker);
        APPEND(flow_id, event_rest(event)[0]);
        APPEND(flow_out, event->kind == EVENT_FLOW_OUT);
        return;
    }
    APPEND(value_marker, marker);
    APPEND(value_name, string(export, value->bytes, value->name_size));
    APPEND(value_type, value->type);
    APPEND(value_bits, value->type == FIELDPROF__WIRE__VALUE_TYPE__VALUE_TEXT
                           ? string(export, value->bytes + value->name_size, value->text_size)
                           : event->ticks);
}

static uint32_t node_of(const struct marker_export *export, const struct record *record)
{
    size_t size;

    if (!record->stack)
        return 0;

    const void *stack = log_stack(record, &size);

    return export->tables->node(export->tables->context, stack, size) + 1;
}

static void add_record(struct marker_export *export, Fieldprof__Wire__Thread *thread,
                       const struct record *record, uint64_t previous_ns)
{
    uint32_t row = site_row(export, record->site);
    uint32_t flags = record->instant ? FIELDPROF__WIRE__MARKER_FLAG__MARKER_INSTANT : 0;

    if (record->unfinished || record->holder)
        flags |= FIELDPROF__WIRE__MARKER_FLAG__MARKER_UNFINISHED;
    APPEND(marker_site, row);
    APPEND(marker_start_delta_ns, record->start_ns - previous_ns);
    APPEND(marker_duration_ns,
           excess(record->holder ? export->until_ns : record->end_ns, record->start_ns));
    APPEND(marker_flags, flags);
    APPEND(marker_node, node_of(export, record));
    APPEND(marker_weight, record->weight > 1 ? record->weight : 0);
    APPEND(marker_budget_ns, record->budget_ns);
    for (const struct detail *detail = log_detail(record->first_detail); detail;
         detail = log_detail(detail->next))
        add_detail(export, thread, (const struct event *)detail->event);
    export->counts[row].count++;
    export->counts[row].thinned |= record->weight > 1;
}

static void add_tally(struct marker_export *export, const struct tally *tally)
{
    struct site_count *count = &export->counts[site_row(export, tally->site)];

    count->count += tally->thinned;
    count->stacks_skipped += tally->stacks_skipped;
    count->thinned = true;
}

/* Such a column may be left out. */
static void drop_if_zeros(const void *column, size_t cell_size, size_t *rows)
{
    const char *bytes = column;

    if (*rows && !bytes[0] && memcmp(bytes, bytes + 1, *rows * cell_size - 1) == 0)
        *rows = 0;
}

#define DROP_IF_ZEROS(column)                                                                      \
    drop_if_zeros(thread->column, sizeof *thread->column, &thread->n_##column)

static void fill_thread(struct marker_export *export, Fieldprof__Wire__Thread *thread,
                        const struct pick *picks, size_t count)
{
    uint64_t previous_ns = export->from_ns;

    thread->id = picks->thread;
    for (const struct pick *pick = picks; pick < picks + count; pick++) {
        if (pick->is_tally) {
            add_tally(export, &marker_log.tallies.items[pick->index]);
        } else {
            add_record(export, thread, &marker_log.records.items[pick->index], previous_ns);
            previous_ns = marker_log.records.items[pick->index].start_ns;
        }
    }
    for (uint32_t row = 0; row < export->site_count; row++) {
        if (export->counts[row].thinned) {
            APPEND(tally_site, row);
            APPEND(tally_count, export->counts[row].count);
            APPEND(tally_stacks_skipped, export->counts[row].stacks_skipped);
        }
        export->counts[row] = (struct site_count){0};
    }
    DROP_IF_ZEROS(marker_flags);
    DROP_IF_ZEROS(marker_node);
    DROP_IF_ZEROS(marker_weight);
    DROP_IF_ZEROS(marker_budget_ns);
    DROP_IF_ZEROS(tally_stacks_skipped);
}

static bool fill_threads(struct marker_export *export, const struct pick *picks, size_t count)
{
    size_t thread_count = 0;

    for (size_t i = 0; i < count; i++)
        thread_count += i == 0 || picks[i].thread != picks[i - 1].thread;
    export->threads = arena_new(&export->arena, Fieldprof__Wire__Thread, thread_count);
    for (size_t first = 0, end = 0; first < count && !export->arena.failed; first = end) {
        Fieldprof__Wire__Thread *thread = &export->threads[export->thread_count++];

        while (end < count && picks[end].thread == picks[first].thread)
            end++;
        if (make_columns(export, thread, picks + first, end - first))
            fill_thread(export, thread, picks + first, end - first);
    }
    return !export->arena.failed;
}

static void remove_picks(const struct marker_export *export, const struct pick *picks, size_t count)
{
    for (const struct pick *pick = picks; pick < picks + count; pick++) {
        if (pick->is_tally) {
            marker_log.tallies.items[pick->index].gone = true;
            continue;
        }

        struct record *record = &marker_log.records.items[pick->index];

        if (record->holder)
            log_close(record, export->until_ns, true);
        record->gone = true;
    }
}

/* A window ends all that is closed: what it didn't take is from before it began. */
static void end_window(uint64_t until_ns)
{
    marker_log.window_end_ns = until_ns;
    for (size_t i = 0; i < marker_log.records.count; i++)
        marker_log.records.items[i].gone = !marker_log.records.items[i].holder;
    marker_log.tallies.count = 0;
    log_sweep();
}

struct marker_export *markers_export_begin(const struct marker_tables *tables, uint32_t thread,
                                           uint64_t from_ns, uint64_t until_ns, bool keep)
{
    struct arena arena = {0};
    size_t count;

    if (!marker_log.records.count && !marker_log.tallies.count && !marker_log.overflow)
        return NULL;

    struct marker_export *export = arena_new(&arena, struct marker_export, 1);

    if (!export)
        return NULL;
    export->arena = arena;
    export->tables = tables;
    export->from_ns = from_ns;
    export->until_ns = until_ns;
    /* A thread may be descheduled between reading the time and sending it, and so miss its window.
     */
    export->oldest_ns = !thread && from_ns == marker_log.window_end_ns ? 0 : from_ns;
    export->keep = keep;
    export->is_incident = thread != 0;

    const struct pick *picks = pick_by_thread(export, thread, &count);

    if (export->arena.failed || !fill_threads(export, picks, count)) {
        marker_log.overflow += keep ? 0 : count;
        export->thread_count = 0;
    }
    if (!keep && thread)
        remove_picks(export, picks, count);
    else if (!keep)
        end_window(until_ns);
    return export;
}

uint32_t markers_export_thread_id(const struct marker_export *export, size_t index)
{
    return export && index < export->thread_count ? export->threads[index].id : 0;
}

/* The generated struct has its fields in the schema's order, in which markers come last. */
void markers_export_thread(const struct marker_export *export, Fieldprof__Wire__Thread *thread)
{
    const size_t first = offsetof(Fieldprof__Wire__Thread, n_marker_site);
    const size_t end = offsetof(Fieldprof__Wire__Thread, tally_stacks_skipped) +
                       sizeof thread->tally_stacks_skipped;

    for (size_t i = 0; export && i < export->thread_count; i++) {
        if (export->threads[i].id != thread->id)
            continue;
        memcpy((char *)thread + first, (const char *)&export->threads[i] + first, end - first);
        /* A later thread that was given the same id must not get them again. */
        memset((char *)&export->threads[i] + first, 0, end - first);
        return;
    }
}

void markers_export_profile(struct marker_export *export, Fieldprof__Wire__Profile *profile)
{
    if (!export)
        return;
    profile->site_category = export->site_category;
    profile->site_name = export->site_name;
    profile->n_site_category = profile->n_site_name = export->site_count;
    if (!marker_log.overflow || export->is_incident)
        return;
    fieldprof__wire__loss__init(&export->loss);
    export->loss.reason =
        (ProtobufCBinaryData){strlen(OVERFLOW_REASON), (uint8_t *)OVERFLOW_REASON};
    export->loss.count = marker_log.overflow;
    export->losses[0] = &export->loss;
    profile->losses = export->losses;
    profile->n_losses = 1;
    if (!export->keep)
        marker_log.overflow = 0;
}

void markers_export_end(struct marker_export *export)
{
    if (export) {
        struct arena arena = export->arena;

        arena_free(&arena);
    }
}
