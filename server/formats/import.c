#include "server/formats/import.h"

#include "server/formats/compression.h"
#include "server/formats/readers.h"

#include <string.h>

/* What an input may expand to: see struct input. */
#define BUDGET_BASE_BYTES ((size_t)64 << 20)
#define BUDGET_PER_BYTE 64
#define BUDGET_PER_LIMIT_BYTE 8
#define LEAST_MEMORY_BYTES ((size_t)2 << 20)

#define UTF8_MARK "\xef\xbb\xbf"

/* In the order in which they are tried. */
static const struct format {
    const char *name;
    const char *title;
    bool (*recognize)(const struct input *input);
    bool (*read)(struct input *input, GError **error);
} formats[] = {
    {"fieldprof", "a reporter's upload", wire_recognize, wire_read},
    {"pprof", "pprof", pprof_recognize, pprof_read},
    {"gperftools", "a gperftools CPU profile", gperftools_recognize, gperftools_read},
    {"speedscope", "speedscope JSON", speedscope_recognize, speedscope_read},
    {"cpuprofile", "a .cpuprofile", cpuprofile_recognize, cpuprofile_read},
    {"perf", "perf script text", perf_recognize, perf_read},
    {"folded", "folded stacks", folded_recognize, folded_read},
};

#define CONVERT_WITH_PPROF "one of pprof's old text formats: convert it with `pprof -proto`"

/* What people mistake for a format that is read here. */
static const struct near_miss {
    const char *prefix;
    const char *advice;
} near_misses[] = {
    {"PERFILE2", "perf's own file: import what `perf script` prints of it"},
    {"\177ELF", "a program or library: give it to `fieldprof symbols add`"},
    {"PK\3\4", "a zip archive: import the files in it"},
    {"heap profile: ", CONVERT_WITH_PPROF},
    {"goroutine profile: ", CONVERT_WITH_PPROF},
    {"--- contention", CONVERT_WITH_PPROF},
    {"--- heapz ", CONVERT_WITH_PPROF},
    {"--- mutex:", CONVERT_WITH_PPROF},
    {"--- threadz ", CONVERT_WITH_PPROF},
};

static bool starts_with(const struct input *input, const char *prefix)
{
    return input->size >= strlen(prefix) && memcmp(input->data, prefix, strlen(prefix)) == 0;
}

static const struct format *find_format(const struct input *input, const char *name, GError **error)
{
    for (size_t i = 0; !name && i < G_N_ELEMENTS(near_misses); i++) {
        if (starts_with(input, near_misses[i].prefix)) {
            set_error(error, ERROR_BAD_INPUT, "offset 0: it is %s", near_misses[i].advice);
            return NULL;
        }
    }
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (name ? g_ascii_strcasecmp(name, formats[i].name) == 0 : formats[i].recognize(input))
            return &formats[i];

    g_autoptr(GString) names = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "", formats[i].name);
    if (name)
        set_error(error, ERROR_BAD_INPUT, "there is no format \"%.100s\"; there are %s", name,
                  names->str);
    else
        set_error(error, ERROR_BAD_INPUT, "offset 0: it starts like none of the formats %s",
                  names->str);
    return NULL;
}

/* Follows a byte-order mark, as Windows writes one. `converted` takes any copy. */
static bool decode_text(struct input *input, char **converted, GError **error)
{
    if (starts_with(input, "\xff\xfe") || starts_with(input, "\xfe\xff")) {
        gsize offset = 0;

        if (!input_spend(input, input->size / 2 * 3, error))
            return false;
        input->data = *converted = g_convert(input->data, (gssize)input->size, "UTF-8", "UTF-16",
                                             &offset, &input->size, NULL);
        if (!*converted)
            return refuse(error, ERROR_BAD_INPUT, "offset %zu: damaged UTF-16 text", offset);
    }
    if (starts_with(input, UTF8_MARK)) {
        input->data += strlen(UTF8_MARK);
        input->size -= strlen(UTF8_MARK);
    }
    return input->size > 0 || refuse(error, ERROR_BAD_INPUT, "it is empty");
}

struct import *import_new(void)
{
    struct import *import = g_new0(struct import, 1);

    import->profiles = g_ptr_array_new_with_free_func((GDestroyNotify)profile_free);
    import->notes = g_ptr_array_new_with_free_func(g_free);
    return import;
}

size_t import_limit(size_t max_unpacked_bytes)
{
    return max_unpacked_bytes ? MIN(max_unpacked_bytes, MAX_UNPACKED_BYTES) : MAX_UNPACKED_BYTES;
}

struct import *import_read(GBytes *bytes, const char *format_name, size_t max_unpacked_bytes,
                           GError **error)
{
    size_t limit = import_limit(max_unpacked_bytes);
    g_autoptr(GBytes) unpacked = unpack(bytes, limit, error);
    g_autoptr(Import) import = import_new();
    g_autofree char *converted = NULL;
    struct input input = {.profiles = import->profiles, .notes = import->notes};

    if (!unpacked)
        return NULL;
    input.data = g_bytes_get_data(unpacked, &input.size);
    input.repeats_left =
        MIN(BUDGET_BASE_BYTES + BUDGET_PER_BYTE * input.size, BUDGET_PER_LIMIT_BYTE * limit);
    input.memory_left = limit < MAX_UNPACKED_BYTES
                            ? MAX(MIN(limit, input.repeats_left), LEAST_MEMORY_BYTES)
                            : input.repeats_left;

    size_t memory = input.memory_left;
    const struct format *format =
        decode_text(&input, &converted, error) ? find_format(&input, format_name, error) : NULL;

    if (!format)
        return NULL;
    if (!format->read(&input, error) || input.exhausted) {
        /* Whatever else went wrong may have followed from that. */
        if (input.exhausted) {
            g_clear_error(error);
            input_spend(&input, 0, error);
        }
        g_prefix_error(error, "read as %s: ", format->title);
        return NULL;
    }
    import->format = format->name;
    import->cost = input.size + memory - input.memory_left;
    import->send_ns = input.send_ns;
    import->from_reporter = format->read == wire_read;
    return g_steal_pointer(&import);
}

void import_free(struct import *import)
{
    g_ptr_array_unref(import->profiles);
    g_ptr_array_unref(import->notes);
    g_free(import);
}
