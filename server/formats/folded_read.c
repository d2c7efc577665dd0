/* Folded stacks: a line has frames, outermost first and joined by semicolons, then a count. */
#include "server/formats/readers.h"
#include "server/formats/text.h"
#include "server/formats/units.h"
#include "server/profile/validate.h"

/* Damage further in is better reported by its line. */
#define SNIFFED_BYTES 16

/* Where a frame of the previous line ended, and the stack up to there. */
struct prefix {
    size_t length;
    uint32_t node;
};

struct folded {
    struct input *input;
    struct call_tree *tree;
    GArray *counts; /* double, by node */
    double total;
    /* Lines are mostly sorted, so most of a stack is the previous line's. */
    struct span previous;
    GArray *prefixes;
    GString *scratch;
    size_t stack_lines;
    size_t two_count_lines;
    size_t footer_line; /* the first line of prose after a stack, or 0 */
};

bool folded_recognize(const struct input *input)
{
    return looks_like_text(input->data, MIN(input->size, SNIFFED_BYTES));
}

static size_t shared_length(struct span one, struct span other)
{
    size_t limit = MIN(span_length(one), span_length(other));
    size_t length = 0;

    while (length + sizeof(uint64_t) <= limit &&
           memcmp(one.start + length, other.start + length, sizeof(uint64_t)) == 0)
        length += sizeof(uint64_t);
    while (length < limit && one.start[length] == other.start[length])
        length++;
    return length;
}

static struct prefix known_prefix(struct folded *folded, struct span stack)
{
    size_t shared = shared_length(stack, folded->previous);
    const struct prefix *prefixes = (const struct prefix *)folded->prefixes->data;
    guint depth = folded->prefixes->len;

    while (depth > 0 && prefixes[depth - 1].length > shared)
        depth--;
    g_array_set_size(folded->prefixes, depth);
    folded->previous = stack;
    return depth > 0 ? prefixes[depth - 1] : (struct prefix){0, ROOT_NODE};
}

static bool add_stack(struct folded *folded, struct span stack, double count, GError **error)
{
    struct prefix prefix = known_prefix(folded, stack);

    while (prefix.length < span_length(stack)) {
        const char *start = stack.start + prefix.length;
        const char *end = memchr(start, ';', stack.end - start) ?: stack.end;
        struct span name = span_trim((struct span){start, end});

        if (!check_name_length(span_length(name), error))
            return false;
        if (span_length(name) > 0)
            prefix.node =
                call_tree_named_child(folded->tree, prefix.node, span_text(name, folded->scratch));
        prefix.length = end + 1 - stack.start;
        g_array_append_val(folded->prefixes, prefix);
        if (folded->prefixes->len > MAX_STACK_DEPTH)
            return refuse(error, ERROR_UNPROCESSABLE, "the stack is deeper than %d frames",
                          MAX_STACK_DEPTH);
    }
    if (folded->counts->len < folded->tree->node_count) {
        size_t bytes = (folded->tree->node_count - folded->counts->len) * sizeof count;

        if (!input_spend_with_tree(folded->input, bytes + SAMPLE_BYTES, error))
            return false;
        g_array_set_size(folded->counts, folded->tree->node_count);
    }
    g_array_index(folded->counts, double, prefix.node) += count;
    folded->total += count;
    folded->stack_lines++;
    return folded->total < MAX_TOTAL ||
           refuse(error, ERROR_UNPROCESSABLE, "the counts add up to more than 2^53");
}

static bool is_comment(struct span line)
{
    return span_starts_with(line, "#") || span_starts_with(line, "//");
}

/* A title or a footer. A single word, or one that starts like a count, may be a damaged stack. */
static bool is_prose(const struct folded *folded, struct span stack, struct span last_word)
{
    return !span_contains(stack, ';') && !span_contains(last_word, ';') &&
           (span_length(stack) > 0 || folded->stack_lines == 0) &&
           !g_ascii_isdigit(*last_word.start);
}

/* As in a line of difffolded.pl's, but not in "f + 52". */
static bool ends_in_count(struct span stack)
{
    return span_number(span_take_last_word(&stack), &(double){0}) && span_length(stack) > 0 &&
           stack.end[-1] != '+';
}

static bool read_line(struct folded *folded, const struct lines *lines, struct span line,
                      GError **error)
{
    struct input *input = folded->input;
    struct span text = span_trim(line);
    struct span stack = text;
    struct span last_word = span_take_last_word(&stack);
    double count = 0;

    if (span_length(text) == 0)
        return true;
    if (span_contains(text, 0))
        return refuse(error, ERROR_BAD_INPUT, "it holds a NUL byte");

    /* The empty stack is written as a space and its count. */
    bool counted = span_number(last_word, &count) && last_word.start > line.start;

    /* A stack whose first function is called "#method" is written with a space before it. */
    if (is_comment(counted ? line : text)) {
        if (counted && span_contains(stack, ';'))
            input_note(input, "line %zu is a stack, but was skipped as a comment", lines->number);
        return true;
    }
    if (counted && count < 0)
        return refuse(error, ERROR_BAD_INPUT, "the count %.*s is negative", SPAN_QUOTED(last_word));
    if (counted) {
        folded->two_count_lines +=
            folded->two_count_lines == folded->stack_lines && ends_in_count(stack);
        return add_stack(folded, stack, count, error);
    }
    if (!is_prose(folded, stack, last_word) || !lines->terminated)
        return refuse(error, ERROR_BAD_INPUT, "it ends in \"%.*s\", not in a space and a count",
                      SPAN_QUOTED(last_word));
    if (folded->stack_lines > 0 && !folded->footer_line)
        folded->footer_line = lines->number;
    input_note(input, "line %zu is no stack, and was skipped: %.*s", lines->number,
               SPAN_QUOTED(text));
    return true;
}

static bool read_lines(struct input *input, struct folded *folded, GError **error)
{
    struct lines lines = lines_of(input->data, input->size);
    struct span line;

    while (lines_next(&lines, &line)) {
        size_t stacks_before = folded->stack_lines;

        if (!read_line(folded, &lines, line, error)) {
            g_prefix_error(error, "line %zu: ", lines.number);
            return false;
        }
        if (folded->footer_line && folded->stack_lines > stacks_before)
            return refuse(error, ERROR_BAD_INPUT, "line %zu: it does not end in a count",
                          folded->footer_line);
    }
    return folded->stack_lines > 0 ||
           refuse(error, ERROR_BAD_INPUT, "no line from line 1 to %zu is a stack and a count",
                  lines.number);
}

static void add_samples(struct input *input, struct profile *profile, const GArray *counts)
{
    uint32_t metric = samples_metric(profile);
    struct lane *lane =
        profile_lane(profile, profile_add_thread(profile, 0, NULL), NULL, &metric, 1, false);
    double carried = 0;
    bool rounded = false;

    for (uint32_t node = 0; node < counts->len; node++) {
        double exact = g_array_index(counts, double, node);
        int64_t count = round_carrying(exact, &carried);

        rounded |= exact != (double)count;
        if (count > 0)
            lane_append(lane, node, 0, &count);
    }
    if (rounded)
        input_note(input, "fractional counts were rounded to whole samples, keeping their total");
}

bool folded_read(struct input *input, GError **error)
{
    struct profile *profile = input_add_profile(input, error);
    g_autoptr(GArray) counts = g_array_new(FALSE, TRUE, sizeof(double));
    g_autoptr(GArray) prefixes = g_array_new(FALSE, FALSE, sizeof(struct prefix));
    g_autoptr(GString) scratch = g_string_new(NULL);

    if (!profile)
        return false;

    struct folded folded = {input, profile->tree, .counts = counts, .prefixes = prefixes,
                            .scratch = scratch};

    if (!read_lines(input, &folded, error))
        return false;
    if (folded.stack_lines > 1 && folded.two_count_lines == folded.stack_lines)
        input_note(input, "every line ends in two numbers, as in a differential flame graph; the "
                          "first was taken as part of a name");
    add_samples(input, profile, counts);
    return true;
}
