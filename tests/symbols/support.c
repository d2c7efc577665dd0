#include "tests/symbols/support.h"

#include "server/formats/wire_names.h"
#include "server/formats/writers.h"
#include "server/profile/time_text.h"
#include "server/profile/validate.h"
#include "server/symbols/elf_file.h"

#include <inttypes.h>

#define PATIENCE (60 * G_TIME_SPAN_SECOND)
#define POLL_INTERVAL (50 * G_TIME_SPAN_MILLISECOND)

static uint64_t file_offset_of(const struct elf_file *file, uint64_t address)
{
    GElf_Phdr segment;

    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
            return address - segment.p_vaddr + segment.p_offset;
    return 0;
}

static GArray *read_marks(const struct elf_file *file)
{
    struct cursor rest = elf_file_section(file, ".marks");
    GArray *marks = g_array_new(false, false, sizeof(struct mark));

    while (cursor_left(&rest)) {
        struct mark mark = {
            .address = cursor_number(&rest, gelf_fsize(file->elf, ELF_T_ADDR, 1, EV_CURRENT)),
        };

        mark.file_offset = file_offset_of(file, mark.address);
        mark.functions = g_strdup(cursor_text(&rest));
        g_array_append_val(marks, mark);
    }
    return marks;
}

struct program *build(const char *path, const char *command)
{
    shell_ok("[ -d src ] || cp -r --no-preserve=mode '%s/tests/symbols/fixtures' src; %s",
             TOP_SOURCE_DIR, command);

    g_autoptr(GError) error = NULL;
    g_autoptr(ElfFile) file = elf_file_open(path, &error);

    assert_ok(file, error);

    struct program program = {g_path_get_basename(path), g_strdup(file->build_id),
                              read_marks(file)};

    return g_memdup2(&program, sizeof program);
}

void program_free(struct program *program)
{
    for (size_t i = 0; i < program->marks->len; i++)
        g_free(g_array_index(program->marks, struct mark, i).functions);
    g_array_unref(program->marks);
    g_free(program->build_id);
    g_free(program->name);
    g_free(program);
}

const struct mark *find_mark(const struct program *program, const char *functions)
{
    size_t i = 0;

    while (i < program->marks->len &&
           strcmp(g_array_index(program->marks, struct mark, i).functions, functions) != 0)
        i++;
    ck_assert_msg(i < program->marks->len, "no mark is called %s", functions);
    return &g_array_index(program->marks, struct mark, i);
}

struct profile *profile_of_version(const char *version)
{
    struct profile *profile = profile_new(NULL);

    profile->id = profile_id_random();
    profile->start_ns = time_now_ns();
    profile->duration_ns = NS_PER_SECOND;
    labels_set(&profile->labels, "product", "app");
    labels_set(&profile->labels, "version", version);
    profile_add_thread(profile, 1, NULL);
    return profile;
}

uint32_t node_at(struct profile *profile, uint32_t parent, const struct program *program,
                 uint64_t address)
{
    struct module module = {.name = program->name, .build_id = program->build_id};
    struct frame frame = {.module = call_tree_module(profile->tree, &module), .offset = address};

    return call_tree_child(profile->tree, parent, call_tree_frame(profile->tree, &frame));
}

void add_sample(struct profile *profile, uint32_t node, int64_t cpu_ms)
{
    uint32_t metric = profile_metric(profile, &wire_metrics[WIRE_CPU]);

    lane_append(profile_lane(profile, 0, NULL, &metric, 1, true), node, 0,
                &(int64_t){cpu_ms * NS_PER_MS});
}

void add_marked_sample(struct profile *profile, int64_t cpu_ms, ...)
{
    uint32_t node = ROOT_NODE;
    va_list frames;

    va_start(frames, cpu_ms);
    for (const struct program *program = NULL; (program = va_arg(frames, const struct program *));)
        node = node_at(profile, node, program,
                       find_mark(program, va_arg(frames, const char *))->address);
    va_end(frames);
    add_sample(profile, node, cpu_ms);
}

void upload(const struct collector *collector, struct profile *profile)
{
    g_autoptr(GError) error = NULL;

    assert_ok(profile_validate(profile, &error), error);

    g_autoptr(GBytes) body = wire_write(&profile, 1, time_now_ns(), &error);

    assert_ok(body, error);
    json_decref(collector_post(collector, "profiles", g_bytes_get_data(body, NULL),
                               g_bytes_get_size(body)));
    profile_free(profile);
}

void upload_sample(const struct collector *collector, const struct program *program)
{
    struct profile *profile = profile_of_version("1");

    add_marked_sample(profile, 1, program, "main", program, "outer;middle;inner", NULL);
    upload(collector, profile);
}

char *unnamed_sample_stack(const struct program *program)
{
    return g_strdup_printf("%s+0x%" PRIx64 ";%s+0x%" PRIx64 " 1\n", program->name,
                           find_mark(program, "main")->address, program->name,
                           find_mark(program, "outer;middle;inner")->address);
}

static int compare_lines(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

char *stacks_of(const struct collector *collector, const char *parameters)
{
    json_auto_t *reply = collector_get(collector, "callstacks?limit=0&%s", parameters);
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    const json_t *stack = NULL;
    size_t i = 0;

    json_array_foreach (json_object_get(reply, "callstacks"), i, stack) {
        GString *line = g_string_new(NULL);
        const json_t *frame = NULL;
        size_t depth = 0;

        json_array_foreach (json_object_get(stack, "frames"), depth, frame)
            g_string_append_printf(line, "%s%s", depth ? ";" : "", json_string_value(frame));
        g_string_append_printf(line, " %g\n", member_number(stack, "value") / NS_PER_MS);
        g_ptr_array_add(lines, g_string_free(line, false));
    }
    g_ptr_array_sort(lines, compare_lines);
    g_ptr_array_add(lines, NULL);
    return g_strjoinv("", (char **)lines->pdata);
}

void await_stacks(const struct collector *collector, const char *expected)
{
    for (int64_t end = g_get_monotonic_time() + PATIENCE; g_get_monotonic_time() < end;
         g_usleep(POLL_INTERVAL)) {
        g_autofree char *stacks = stacks_of(collector, "");

        if (strcmp(stacks, expected) == 0)
            return;
    }
    expect_stacks(collector, "", expected);
}

void await_command(const char *command)
{
    for (int64_t end = g_get_monotonic_time() + PATIENCE; g_get_monotonic_time() < end;
         g_usleep(POLL_INTERVAL)) {
        g_autoptr(Outcome) outcome = shell("%s", command);

        if (outcome->status == 0)
            return;
    }
    shell_ok("%s", command);
}

GBytes *read_bytes(const char *path)
{
    g_autoptr(GError) error = NULL;
    char *data = NULL;
    size_t size = 0;

    assert_ok(g_file_get_contents(path, &data, &size, &error), error);
    return g_bytes_new_take(data, size);
}

struct response *post_symbols(const struct collector *collector, const char *path)
{
    g_autoptr(GBytes) body = read_bytes(path);

    return collector_request(collector, "POST", "symbols", NULL, g_bytes_get_data(body, NULL),
                             g_bytes_get_size(body));
}
