/* The text of `perf script`: for each sample a header, then its frames, innermost first. */
#include "server/formats/perf_lines.h"
#include "server/formats/readers.h"
#include "server/profile/validate.h"

#include <math.h>
#include <xxhash.h>

#define SNIFFED_LINES 20
#define DELETED " (deleted)"
/* With its index, and any module that it brings. */
#define KNOWN_LINE_BYTES 128

/* Most lines of frames are repeats, and are parsed once. Its frames are in perf.line_frames. */
struct known_line {
    struct span text;
    uint32_t first;
    uint32_t count;
};

struct perf {
    struct input *input;
    struct profile *profile;
    GArray *known_lines; /* struct known_line */
    struct id_index known_index;
    GArray *line_frames; /* uint32_t, innermost first */
    GHashTable *threads; /* id and command to number plus one */
    GString *scratch;
    bool has_modules;
    bool has_start;
    double start_seconds;

    /* The sample being read. */
    struct perf_header header;
    struct lane *lane; /* NULL before the first */
    GArray *stack;     /* uint32_t, innermost first */
    bool pending;
};

static bool is_blank_or_comment(struct span text)
{
    return span_length(text) == 0 || span_starts_with(text, "#");
}

static bool ends_in_number(struct span text)
{
    return span_number(span_take_last_word(&text), &(double){0});
}

/* Functions' names can make folded stacks look like anything, but each line ends in a count. */
static bool is_all_folded(const struct input *input)
{
    struct lines lines = lines_of(input->data, input->size);
    struct span line;

    for (int seen = 0; seen < SNIFFED_LINES && lines_next(&lines, &line);) {
        if (is_blank_or_comment(span_trim(line)))
            continue;
        if (*line.start == '\t' || !ends_in_number(span_trim(line)))
            return false;
        seen++;
    }
    return true;
}

/* "word 12" is a header with few fields, but also a folded stack. What follows it decides. */
bool perf_recognize(const struct input *input)
{
    struct lines lines = lines_of(input->data, input->size);
    struct span line;
    bool after_header = false;

    if (is_all_folded(input))
        return false;
    for (int seen = 0; seen < SNIFFED_LINES && lines_next(&lines, &line);) {
        struct span text = span_trim(line);
        struct perf_header header;
        struct perf_frame frame;

        if (is_blank_or_comment(text))
            continue;
        if (after_header && perf_parse_frame(text, &frame) &&
            (frame.has_module_field || (*line.start == '\t' && !perf_parse_header(text, &header))))
            return true;
        after_header = perf_parse_header(text, &header) && !span_contains(header.command, ';');
        if (after_header && header.has_time &&
            (span_length(header.event) > 0 || perf_parse_frame(header.rest, &frame)))
            return true;
        /* Frames alone can't be read, but this reader can say why. */
        if (*line.start == '\t' && perf_parse_frame(text, &frame) && !ends_in_number(text))
            return true;
        seen++;
    }
    return false;
}

static uint32_t find_module(struct perf *perf, struct span path)
{
    span_text(path, perf->scratch);
    if (g_str_has_suffix(perf->scratch->str, DELETED))
        g_string_truncate(perf->scratch, strlen(perf->scratch->str) - strlen(DELETED));
    return call_tree_module(perf->profile->tree,
                            &(struct module){.name = base_name(perf->scratch->str)});
}

/* perf-map-agent joins Java's inlined methods, outermost first, as in "La;::f->Lb;::g". */
static struct span take_innermost_name(struct span *symbol, bool generated)
{
    struct span name = *symbol;

    for (const char *at = symbol->end; generated && --at > symbol->start + 1;) {
        if (at[-1] == '-' && at[0] == '>' && at + 1 < symbol->end && g_ascii_isalpha(at[1])) {
            symbol->end = at - 1;
            return (struct span){at + 1, name.end};
        }
    }
    symbol->end = symbol->start;
    return name;
}

static void add_frames(struct perf *perf, const struct perf_frame *parsed, GArray *frames)
{
    struct call_tree *tree = perf->profile->tree;
    struct frame frame = {.module = find_module(perf, parsed->module)};
    const char *module = tree->modules[frame.module].name;
    bool generated = g_str_has_prefix(module, "perf-") && g_str_has_suffix(module, ".map");
    struct span symbol = parsed->symbol;

    /* The map's name holds a process id, which would keep each run's functions apart. */
    if (generated)
        frame.module = call_tree_module(tree, &(struct module){.name = "[jit]"});
    do {
        if (span_length(symbol) > 0)
            frame.name = span_text(take_innermost_name(&symbol, generated), perf->scratch);
        else
            frame.offset = parsed->address;
        g_array_append_vals(frames, &(uint32_t){call_tree_frame(tree, &frame)}, 1);
    } while (span_length(symbol) > 0);
}

static bool finish_sample(struct perf *perf, GError **error)
{
    const struct perf_header *header = &perf->header;
    struct profile *profile = perf->profile;
    double time_ns = header->has_time ? (header->seconds - perf->start_seconds) * NS_PER_SECOND : 0;
    uint32_t node = ROOT_NODE;
    struct perf_frame frame;

    if (!perf->pending)
        return true;
    if (!(fabs(time_ns) <= MAX_TOTAL && header->period >= 0 && header->period <= MAX_TOTAL))
        return refuse(error, ERROR_BAD_INPUT, "the time or period of a sample is out of range");
    if (perf->stack->len == 0 && perf_parse_frame(header->rest, &frame) &&
        (frame.has_module_field || span_length(header->event) == 0))
        add_frames(perf, &frame, perf->stack);
    for (guint i = perf->stack->len; i-- > 0;)
        node = call_tree_child(profile->tree, node, g_array_index(perf->stack, uint32_t, i));
    lane_append(perf->lane, node, llrint(time_ns),
                &(int64_t){header->has_period ? (int64_t)header->period : 1});
    profile->duration_ns = MAX(profile->duration_ns, llrint(time_ns));
    g_array_set_size(perf->stack, 0);
    perf->pending = false;
    return input_spend_with_tree(perf->input, SAMPLE_BYTES, error);
}

static bool find_thread(struct perf *perf, const struct perf_header *header, uint32_t *thread,
                        GError **error)
{
    g_auto(Labels) labels = {0};

    span_text(header->command, perf->scratch);
    g_string_append_len(perf->scratch, (const char *)&header->thread, sizeof header->thread);
    *thread = GPOINTER_TO_UINT(g_hash_table_lookup(perf->threads, perf->scratch)) - 1;
    if (*thread != UINT32_MAX)
        return true;
    if (!input_set_label(perf->input, &labels, "thread_name", strlen("thread_name"),
                         header->command.start, span_length(header->command), error))
        return false;
    *thread = profile_add_thread(perf->profile, header->thread, &labels);
    g_hash_table_insert(perf->threads,
                        g_string_new_len(perf->scratch->str, (gssize)perf->scratch->len),
                        GUINT_TO_POINTER(*thread + 1));
    return true;
}

static bool spans_equal(struct span one, struct span other)
{
    return span_length(one) == span_length(other) &&
           memcmp(one.start, other.start, span_length(one)) == 0;
}

static bool shares_lane(const struct perf_header *one, const struct perf_header *other)
{
    return one->thread == other->thread && one->has_time == other->has_time &&
           one->has_period == other->has_period && spans_equal(one->event, other->event) &&
           spans_equal(one->command, other->command);
}

/* Each event is a metric, summed by period. The clocks' periods are nanoseconds of CPU time. */
static struct lane *find_lane(struct perf *perf, const struct perf_header *header, GError **error)
{
    g_auto(Labels) labels = {0};
    uint32_t thread = 0;

    if (!find_thread(perf, header, &thread, error) ||
        !input_set_label(perf->input, &labels, "event", strlen("event"), header->event.start,
                         span_length(header->event), error))
        return NULL;

    const char *event = labels_get(&labels, "event");
    struct metric metric = {.name = *event ? event : "period", .unit = UNIT_COUNT};

    if (!header->has_period && !*event)
        metric.name = "samples";
    if (header->has_period && (strcmp(event, "cpu-clock") == 0 || strcmp(event, "task-clock") == 0))
        metric = (struct metric){.name = "cpu", .unit = UNIT_TIME};

    uint32_t number = profile_metric(perf->profile, &metric);

    if (number < MAX_METRICS)
        return input_lane(perf->input, perf->profile, thread, &labels, &number, 1, header->has_time,
                          error);
    set_error(error, ERROR_UNPROCESSABLE, "more than %d kinds of event", MAX_METRICS);
    return NULL;
}

/* Lines such as "PERF_RECORD_LOST lost 12" are no samples. */
static bool read_record(struct perf *perf, const struct perf_header *header)
{
    struct span rest = header->rest;
    double lost = 0;

    if (span_starts_with(rest, "PERF_RECORD_LOST") &&
        span_number(span_take_last_word(&rest), &lost) && lost > 0 && lost < UINT32_MAX) {
        if (perf->profile->losses->len == 0)
            profile_add_loss(perf->profile, LOSS_DROPPED_SAMPLES, (uint64_t)ceil(lost));
        else
            g_array_index(perf->profile->losses, struct loss, 0).count += (uint64_t)lost;
    }
    return span_starts_with(header->event, "PERF_RECORD_") ||
           span_starts_with(header->rest, "PERF_RECORD_");
}

static bool begin_sample(struct perf *perf, const struct perf_header *header, GError **error)
{
    if (!finish_sample(perf, error))
        return false;
    if (read_record(perf, header))
        return true;
    if (header->has_time && !perf->has_start) {
        perf->start_seconds = header->seconds;
        perf->has_start = true;
    }
    if (!perf->lane || !shares_lane(header, &perf->header))
        perf->lane = find_lane(perf, header, error);
    perf->header = *header;
    perf->pending = perf->lane != NULL;
    return perf->pending;
}

static const struct known_line *find_known(const struct perf *perf, struct span text, uint32_t hash)
{
    ID_INDEX_FOR_EACH (row, &perf->known_index, hash) {
        const struct known_line *known = &g_array_index(perf->known_lines, struct known_line, row);

        if (spans_equal(known->text, text))
            return known;
    }
    return NULL;
}

static bool push_frames(struct perf *perf, const struct known_line *known, GError **error)
{
    if (!perf->pending)
        return refuse(
            error, ERROR_BAD_INPUT,
            "a frame has no sample's header above it, with the fields comm and tid or time");
    g_array_append_vals(perf->stack, &g_array_index(perf->line_frames, uint32_t, known->first),
                        known->count);
    return perf->stack->len <= MAX_STACK_DEPTH ||
           refuse(error, ERROR_UNPROCESSABLE, "the stack is deeper than %d frames",
                  MAX_STACK_DEPTH);
}

static bool read_frame(struct perf *perf, struct span text, uint32_t hash,
                       const struct perf_frame *frame, GError **error)
{
    struct known_line known = {text, perf->line_frames->len, 0};

    if (perf->has_modules && !frame->has_module_field)
        return refuse(error, ERROR_BAD_INPUT, "the frame \"%.*s\" is cut short: it has no (module)",
                      SPAN_QUOTED(text));
    /* Without that field, a name such as "node (anonymous)" can look as if it had one. */
    if (perf->known_lines->len == 0)
        perf->has_modules = frame->has_module_field;
    add_frames(perf, frame, perf->line_frames);
    known.count = perf->line_frames->len - known.first;
    id_index_add(&perf->known_index, hash, perf->known_lines->len);
    g_array_append_val(perf->known_lines, known);
    return input_spend_with_tree(perf->input,
                                 KNOWN_LINE_BYTES + span_length(frame->module) +
                                     known.count * sizeof(uint32_t),
                                 error) &&
           push_frames(perf, &known, error);
}

/* With `-F +srcline`, a line such as "  main.c:12" or "  libc.so.6[2724a]" follows each frame. */
static bool is_source_line(const struct perf *perf, struct span line, struct span text)
{
    return perf->pending && span_starts_with(line, "  ") && text.start == line.start + 2 &&
           (span_contains(text, ':') || span_contains(text, '['));
}

static bool read_line(struct perf *perf, const struct lines *lines, struct span line,
                      GError **error)
{
    struct span text = span_trim(line);

    if (is_blank_or_comment(text))
        return true;

    uint32_t hash = XXH3_64bits_withSeed(text.start, span_length(text), id_index_seed);
    const struct known_line *known = find_known(perf, text, hash);
    struct perf_header header;
    struct perf_frame frame;

    if (known)
        return push_frames(perf, known, error);
    if (!check_name_length(span_length(text), error))
        return false;

    /* A command such as "dd" looks like an address, and a symbol may end in a number. */
    bool is_frame = perf_parse_frame(text, &frame);

    if (!(is_frame && *line.start == '\t' && perf->pending) && perf_parse_header(text, &header)) {
        if (perf->lane && perf->header.has_time && !header.has_time)
            return refuse(error, ERROR_BAD_INPUT,
                          "the header \"%.*s\" is cut short: it has no time", SPAN_QUOTED(text));
        return begin_sample(perf, &header, error);
    }
    if (is_frame && (perf->lane || frame.has_module_field || *line.start == '\t'))
        return read_frame(perf, text, hash, &frame, error);
    if (is_source_line(perf, line, text) || span_starts_with(text, "PERF_RECORD_"))
        return true;
    if (perf->lane)
        return refuse(error, ERROR_BAD_INPUT, "\"%.*s\" is neither a sample's header nor a frame",
                      SPAN_QUOTED(text));
    input_note(perf->input, "line %zu is no sample, and was skipped: %.*s", lines->number,
               SPAN_QUOTED(text));
    return true;
}

static bool read_lines(struct perf *perf, GError **error)
{
    struct lines lines = lines_of(perf->input->data, perf->input->size);
    struct span line;
    bool read = true;

    while (read && lines_next(&lines, &line))
        read = read_line(perf, &lines, line, error);
    read = read && finish_sample(perf, error) &&
           (perf->lane || refuse(error, ERROR_BAD_INPUT, "it ends without a sample"));
    if (!read)
        g_prefix_error(error, "line %zu: ", lines.number);
    return read;
}

bool perf_read(struct input *input, GError **error)
{
    g_autoptr(GArray) known_lines = g_array_new(FALSE, FALSE, sizeof(struct known_line));
    g_autoptr(GArray) line_frames = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GHashTable) threads = string_keyed_table_new();
    g_autoptr(GString) scratch = g_string_new(NULL);
    struct perf perf = {
        .input = input,
        .profile = input_add_profile(input, error),
        .known_lines = known_lines,
        .line_frames = line_frames,
        .threads = threads,
        .scratch = scratch,
        .stack = stack,
    };
    bool read = perf.profile && read_lines(&perf, error);

    id_index_clear(&perf.known_index);
    return read;
}
