/* The reader of the reporter's format, given messages made by hand. */
#include "proto/wire.h"
#include "tests/formats/support.h"

#include <string.h>

#define SET_COLUMN(message, column, ...)                                                           \
    do {                                                                                           \
        static __typeof__(*(message).column) cells[] = {__VA_ARGS__};                              \
                                                                                                   \
        (message).column = cells;                                                                  \
        (message).n_##column = G_N_ELEMENTS(cells);                                                \
    } while (0)

static Fieldprof__Wire__Module module = FIELDPROF__WIRE__MODULE__INIT;
static Fieldprof__Wire__Thread thread = FIELDPROF__WIRE__THREAD__INIT;
static Fieldprof__Wire__Profile message = FIELDPROF__WIRE__PROFILE__INIT;

static void fill_message(void)
{
    module.name = (ProtobufCBinaryData){3, (uint8_t *)"app"};
    module.build_id = (ProtobufCBinaryData){2, (uint8_t *)"\x0f\xa0"};
    message.trigger = FIELDPROF__WIRE__TRIGGER__TRIGGER_STARTUP;
    message.process = 99;
    SET_COLUMN(message, modules, &module);
    SET_COLUMN(message, threads, &thread);
    SET_COLUMN(message, strings, {5, (uint8_t *)"ji\0t!"});
    SET_COLUMN(message, frame_module, 1, 0);
    SET_COLUMN(message, frame_offset, 0x10, 0x7f00);
    SET_COLUMN(message, frame_name, 0, 1);
    /* Nodes 3 and 4 are a whole stack; 5 hangs from the incomplete root, and 6 from the cut one. */
    SET_COLUMN(message, node_parent_distance, 3, 1, 4, 4);
    SET_COLUMN(message, node_frame, 0, 1, 0, 0);
    SET_COLUMN(message, site_category, 0);
    SET_COLUMN(message, site_name, 1);
    thread.kind = FIELDPROF__WIRE__THREAD_KIND__THREAD_IO;
    thread.unsampled_cpu_ns = 100;
    thread.dropped_cpu_ns = 200;
    thread.dropped_samples = 2;
    SET_COLUMN(thread, sample_node, 4, 5, 6, 3, 3, 3);
    SET_COLUMN(thread, sample_time_delta_us, 10, 10, 10, 10, -5, 10);
    SET_COLUMN(thread, sample_weight_ns, 1, 2, 3, 4, 5, 6);
    SET_COLUMN(thread, sample_state, 0, 0, 0, 1, 3, 42);
    SET_COLUMN(thread, marker_site, 0, 0);
    SET_COLUMN(thread, marker_start_delta_ns, 5, 5);
    SET_COLUMN(thread, marker_duration_ns, 1, 1);
}

static GBytes *encode(void)
{
    Fieldprof__Wire__Upload upload = FIELDPROF__WIRE__UPLOAD__INIT;

    upload.magic = WIRE_MAGIC;
    SET_COLUMN(upload, profiles, &message);

    uint8_t *data = g_malloc(fieldprof__wire__upload__get_packed_size(&upload));

    return g_bytes_new_take(data, fieldprof__wire__upload__pack(&upload, data));
}

static const char *lane_label(const struct profile *profile, guint from_end, const char *name)
{
    const struct lane *lane = profile->lanes->pdata[profile->lanes->len - from_end];

    return labels_get(&lane->labels, name);
}

START_TEST(every_kind_of_time_stays_apart)
{
    g_autoptr(GBytes) upload = encode();
    g_autoptr(Profile) profile = read_profile(upload);

    assert_stacks(profile, "cpu",
                  "[cut stack];app+0x10 3\n[dropped] 200\n[incomplete stack];app+0x10 2\n"
                  "[unsampled] 100\napp+0x10;ji\xef\xbf\xbdt! 1\n");
    assert_stacks(profile, "idle", "app+0x10 4\n");
    assert_stacks(profile, "blocked", "app+0x10 11\n");
    ck_assert_int_eq(total_of(profile, "samples"), 6);
    ck_assert_uint_eq(g_array_index(profile->losses, struct loss, 0).count, 2);
    ck_assert_str_eq(profile->tree->modules[1].build_id, "0fa0");
    ck_assert_int_eq(g_array_index(profile->markers, struct marker, 1).start_ns, 10);
}

START_TEST(enums_become_labels_even_if_unknown)
{
    g_autoptr(GBytes) upload = encode();
    g_autoptr(Profile) profile = read_profile(upload);

    ck_assert_str_eq(labels_get(&profile->labels, "trigger"), "startup");
    ck_assert_str_eq(labels_get(&profile->labels, "process"), "99");
    ck_assert_str_eq(lane_label(profile, 1, "thread"), "io");
    ck_assert_str_eq(lane_label(profile, 1, "wait"), "42");
    ck_assert_str_eq(lane_label(profile, 2, "wait"), "lock");
    ck_assert_str_eq(lane_label(profile, 3, "wait"), "");
}

/* Does one kind of damage, and returns what the error must say. */
static const char *damage(int kind)
{
    switch (kind) {
    case 0:
        message.n_frame_offset--;
        return "frame_offset has 1 rows, but frame_module has 2";
    case 1:
        message.frame_module[0] = 2;
        return "frame_module[0] is 2, but must be below 2";
    case 2:
        message.frame_name[1] = 2;
        return "frame_name[1] is 2";
    case 3:
        message.node_parent_distance[1] = 0;
        return "node_parent_distance[1] is 0";
    case 4:
        message.node_parent_distance[0] = 4;
        return "node_parent_distance[0] is 4";
    case 5:
        message.node_frame[3] = 2;
        return "node_frame[3] is 2";
    case 6:
        thread.sample_node[2] = 7;
        return "profile 1: thread 1: sample_node[2] is 7, but must be below 7";
    case 7:
        thread.n_sample_state--;
        return "sample_state has 5 rows";
    case 8:
        SET_COLUMN(thread, sample_labels, 0, 0, 0, 0, 0, 1);
        return "sample_labels[5] is 1";
    case 9:
        thread.sample_weight_ns[0] = UINT64_MAX;
        return "cpu adds up to more";
    case 10:
        thread.sample_time_delta_us[1] = INT64_MAX;
        return "sample_time_delta_us[1] overflows";
    case 11:
        thread.marker_site[1] = 1;
        return "marker_site[1] is 1";
    case 12:
        SET_COLUMN(thread, marker_node, 0, 8);
        return "marker_node[1] is 7";
    case 13:
        SET_COLUMN(thread, flow_marker, 1, 0);
        SET_COLUMN(thread, flow_id, 1, 1);
        SET_COLUMN(thread, flow_out, 1, 1);
        return "flow_marker[1] is lower";
    default:
        message.id = module.name;
        return "its id has 3 bytes";
    }
}

#define DAMAGE_KINDS 15

START_TEST(a_fault_is_named)
{
    const char *fault = damage(_i);
    g_autoptr(GBytes) upload = encode();

    assert_refused(upload, fault);
}

START_TEST(a_cut_upload_is_refused)
{
    g_autoptr(GBytes) upload = encode();

    for (size_t size = strlen(WIRE_SIGNATURE) + 1; size < g_bytes_get_size(upload); size++) {
        g_autoptr(GBytes) cut = g_bytes_new_from_bytes(upload, 0, size);

        assert_refused(cut, "offset 9: a field is cut short");
    }
}

START_TEST(tiny_messages_cannot_take_much_memory)
{
    g_autoptr(GString) upload = g_string_new(WIRE_SIGNATURE);
    g_autoptr(GError) error = NULL;

    for (int i = 0; i < 400000; i++)
        g_string_append_len(upload, "\x1a", 2); /* an empty profile */

    g_autoptr(GBytes) bytes = g_bytes_new(upload->str, upload->len);

    ck_assert_ptr_null(import_read(bytes, NULL, 1 << 20, &error));
    ck_assert_int_eq(error->code, ERROR_TOO_LARGE);
    assert_holds(error->message, "more memory");
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("wire format");
    TCase *tests = suite_add_case(suite, "reader");

    tcase_add_checked_fixture(tests, fill_message, NULL);
    tcase_add_test(tests, every_kind_of_time_stays_apart);
    tcase_add_test(tests, enums_become_labels_even_if_unknown);
    tcase_add_loop_test(tests, a_fault_is_named, 0, DAMAGE_KINDS);
    tcase_add_test(tests, a_cut_upload_is_refused);
    tcase_add_test(tests, tiny_messages_cannot_take_much_memory);
    return suite;
}
