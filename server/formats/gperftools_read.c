/* gperftools' CPU profile: a header, records and a trailer in the profiled machine's words, and
 * then the text of its /proc/self/maps. */
#include "server/formats/gperftools_read.h"

#include "server/formats/readers.h"
#include "server/formats/text.h"
#include "server/profile/validate.h"

#include <stdlib.h>

#define MAPPING_BYTES 128
/* Our own addition, above a mapping: the format has no build ids. */
#define BUILD_ID_LINE "build_id="

/* The header is 0, the count of words that follow, the version 0, the period, and padding. */
enum {
    HEADER_COUNT = 1,
    HEADER_VERSION,
    HEADER_PERIOD_US,
    HEADER_WORDS = 5
};
enum {
    RECORD_SAMPLES,
    RECORD_DEPTH,
    RECORD_ADDRESSES
};

struct words {
    const unsigned char *data;
    size_t count;
    size_t width;
    bool big_endian;
};

struct mapping {
    uint64_t start, end, offset, inode;
    uint32_t module;
};

static uint64_t word_at(const struct words *words, size_t index)
{
    const unsigned char *bytes = words->data + index * words->width;
    uint64_t word = 0;

    for (size_t i = 0; i < words->width; i++)
        word = word << 8 | bytes[words->big_endian ? i : words->width - 1 - i];
    return word;
}

static bool find_layout(const struct input *input, struct words *words)
{
    for (size_t width = sizeof(uint32_t); width <= sizeof(uint64_t); width *= 2) {
        for (int big_endian = 0; big_endian <= 1; big_endian++) {
            *words = (struct words){(const unsigned char *)input->data, input->size / width, width,
                                    big_endian};
            if (words->count >= HEADER_WORDS && word_at(words, 0) == 0 &&
                word_at(words, HEADER_COUNT) == HEADER_WORDS - 2 &&
                word_at(words, HEADER_VERSION) == 0)
                return true;
        }
    }
    return false;
}

bool gperftools_recognize(const struct input *input)
{
    return find_layout(input, &(struct words){0});
}

/* Checks the records' lengths, and finds the trailer: no samples of the one address 0. */
static bool find_trailer(const struct words *words, size_t *trailer, GError **error)
{
    size_t at = HEADER_WORDS;

    while (words->count - at >= RECORD_ADDRESSES) {
        uint64_t depth = word_at(words, at + RECORD_DEPTH);

        if (depth > words->count - at - RECORD_ADDRESSES)
            break;
        if (depth == 1 && word_at(words, at + RECORD_SAMPLES) == 0 &&
            word_at(words, at + RECORD_ADDRESSES) == 0) {
            *trailer = at;
            return true;
        }
        at += RECORD_ADDRESSES + depth;
    }
    return refuse(error, ERROR_BAD_INPUT,
                  "offset %zu: a record is damaged or cut short, as when the program was killed",
                  at * words->width);
}

static int compare_mappings(const void *one, const void *other)
{
    uint64_t first = ((const struct mapping *)one)->start;
    uint64_t second = ((const struct mapping *)other)->start;

    return (first > second) - (first < second);
}

/* START-END PERMISSIONS OFFSET DEVICE INODE PATH, if it is executable. Other lines say nothing of
 * addresses. Leaves the path in `scratch`. */
static bool parse_mapping(struct span line, struct mapping *mapping, GString *scratch)
{
    char *end = NULL;

    line = span_trim(line);
    mapping->start = g_ascii_strtoull(span_text(span_take_first_word(&line), scratch), &end, 16);
    mapping->end = *end == '-' ? g_ascii_strtoull(end + 1, NULL, 16) : 0;
    if (mapping->end <= mapping->start || !span_contains(span_take_first_word(&line), 'x'))
        return false;
    mapping->offset = g_ascii_strtoull(span_text(span_take_first_word(&line), scratch), NULL, 16);
    span_take_first_word(&line);
    mapping->inode = g_ascii_strtoull(span_text(span_take_first_word(&line), scratch), NULL, 10);
    span_text(line, scratch);
    return true;
}

static bool read_mappings(struct input *input, struct call_tree *tree, size_t offset,
                          GArray *mappings, GError **error)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    g_autoptr(GString) build_id = g_string_new(NULL);
    struct lines lines = lines_of(input->data + offset, input->size - offset);
    struct mapping mapping;

    for (struct span line; lines_next(&lines, &line);) {
        if (!check_name_length(span_length(line), error) ||
            !input_spend(input, MAPPING_BYTES + span_length(line), error))
            return false;
        if (parse_mapping(line, &mapping, scratch)) {
            mapping.module = call_tree_module(
                tree, &(struct module){base_name(scratch->str), build_id->str, true});
            if (mapping.module != NO_MODULE)
                g_array_append_val(mappings, mapping);
        }
        g_string_truncate(build_id, 0);
        if (span_starts_with(line, BUILD_ID_LINE)) {
            span_text((struct span){line.start + strlen(BUILD_ID_LINE), line.end}, build_id);
            g_string_truncate(build_id, strspn(build_id->str, "0123456789abcdef"));
        }
    }
    g_array_sort(mappings, compare_mappings);
    return true;
}

static size_t text_offset(const struct words *words, size_t trailer)
{
    return (trailer + RECORD_ADDRESSES + 1) * words->width;
}

GBytes *gperftools_add_build_ids(GBytes *file, build_id_finder *find, void *context)
{
    struct input input = {0};
    struct words words;
    size_t trailer = 0;

    input.data = g_bytes_get_data(file, &input.size);
    if (!find_layout(&input, &words) || !find_trailer(&words, &trailer, NULL))
        return g_bytes_ref(file);

    size_t offset = text_offset(&words, trailer);
    GString *out = g_string_new_len(input.data, (gssize)offset);
    g_autoptr(GString) path = g_string_new(NULL);
    struct lines lines = lines_of(input.data + offset, input.size - offset);
    struct mapping mapping;

    for (struct span line; lines_next(&lines, &line);) {
        g_autofree char *build_id =
            parse_mapping(line, &mapping, path) ? find(path->str, mapping.inode, context) : NULL;

        if (build_id)
            g_string_append_printf(out, BUILD_ID_LINE "%s\n", build_id);
        g_string_append_c(g_string_append_len(out, line.start, (gssize)span_length(line)), '\n');
    }
    return g_string_free_to_bytes(out);
}

static int compare_address(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key;
    const struct mapping *mapping = element;

    return (address >= mapping->end) - (address < mapping->start);
}

static uint32_t find_frame(struct call_tree *tree, const GArray *mappings, uint64_t address)
{
    const struct mapping *mapping = mappings->len ? bsearch(&address, mappings->data, mappings->len,
                                                            sizeof *mapping, compare_address)
                                                  : NULL;
    struct frame frame = {.offset = address};

    if (mapping)
        frame = (struct frame){.module = mapping->module,
                               .offset = address - mapping->start + mapping->offset};
    return call_tree_frame(tree, &frame);
}

/* Addresses come innermost first. All but that one are return addresses, just past their call. */
static uint32_t read_stack(struct call_tree *tree, const GArray *mappings,
                           const struct words *words, size_t first, size_t depth)
{
    uint32_t node = ROOT_NODE;

    for (size_t i = depth; i-- > 0;) {
        uint64_t address = word_at(words, first + i);

        /* The interrupted address comes from the signal, and then from some unwinders again. */
        if (i != 1 || address != word_at(words, first))
            node = call_tree_child(tree, node, find_frame(tree, mappings, address - (i > 0)));
    }
    return node;
}

static bool read_records(struct input *input, struct profile *profile, const struct words *words,
                         size_t trailer, const GArray *mappings, GError **error)
{
    uint32_t metrics[] = {
        samples_metric(profile),
        profile_metric(profile, &(struct metric){.name = "cpu", .unit = UNIT_TIME})};
    struct lane *lane = profile_lane(profile, profile_add_thread(profile, 0, NULL), NULL, metrics,
                                     G_N_ELEMENTS(metrics), false);

    for (size_t at = HEADER_WORDS; at < trailer;) {
        uint64_t samples = word_at(words, at + RECORD_SAMPLES);
        size_t depth = word_at(words, at + RECORD_DEPTH);

        if (samples > (uint64_t)(MAX_TOTAL / profile->period_ns))
            return refuse(error, ERROR_BAD_INPUT, "offset %zu: a record's count is too large",
                          at * words->width);
        if (depth > MAX_STACK_DEPTH)
            return refuse(error, ERROR_UNPROCESSABLE,
                          "offset %zu: a stack is deeper than %d frames", at * words->width,
                          MAX_STACK_DEPTH);
        lane_append(lane, read_stack(profile->tree, mappings, words, at + RECORD_ADDRESSES, depth),
                    0, (int64_t[]){(int64_t)samples, (int64_t)samples * profile->period_ns});
        if (!input_spend_with_tree(input, SAMPLE_BYTES, error))
            return false;
        at += RECORD_ADDRESSES + depth;
    }
    return true;
}

bool gperftools_read(struct input *input, GError **error)
{
    struct words words;
    size_t trailer = 0;

    if (!find_layout(input, &words))
        return refuse(error, ERROR_BAD_INPUT, "offset 0: the header is missing");

    uint64_t period_us = word_at(&words, HEADER_PERIOD_US);

    if (period_us == 0 || period_us > NS_PER_DAY / NS_PER_US)
        return refuse(error, ERROR_BAD_INPUT, "offset %zu: the period is 0, or over a day",
                      HEADER_PERIOD_US * words.width);

    struct profile *profile = input_add_profile(input, error);

    if (!profile || !find_trailer(&words, &trailer, error))
        return false;

    g_autoptr(GArray) mappings = g_array_new(FALSE, FALSE, sizeof(struct mapping));

    profile->period_ns = (int64_t)period_us * NS_PER_US;
    return read_mappings(input, profile->tree, text_offset(&words, trailer), mappings, error) &&
           read_records(input, profile, &words, trailer, mappings, error);
}
