/* Searches all that a reporter sends for what docs/privacy.md says it never does. */
#include <string.h>

#include "proto/wire.h"
#include "tests/hosts/programs/secrets.h"
#include "tests/hosts/wiretap.h"
#include "tests/support/process.h"
#include "tests/support/suite.h"

#define DIRECTORY "SECRET folder"
#define PRELOAD "LD_PRELOAD='" TOP_BUILD_DIR "/.libs/libfieldprof-preload.so'"
#define CHOSEN_LABEL "chosen-by-the-host"

/* A shorter name could turn up in an upload by chance. */
#define SHORTEST_TELLING_NAME 6

static const struct {
    const char *file;
    const char *command;
} programs[] = {
    {TOP_BUILD_DIR "/tests/hosts/host-linked", "\"$PWD/host-linked\" handles_secrets"},
    {TOP_BUILD_DIR "/tests/hosts/host", PRELOAD " \"$PWD/host\" handles_secrets"},
    {TOP_SOURCE_DIR "/tests/hosts/programs/secrets.js",
     PRELOAD " node --perf-basic-prof \"$PWD/secrets.js\""},
};

static void assert_absent(const GString *sent, const void *bytes, size_t size, const char *what)
{
    const char *found = memmem(sent->str, sent->len, bytes, size);

    ck_assert_msg(!found, "%s was sent: %.60s", what, found);
}

static void assert_name_absent(const GString *sent, const char *name)
{
    if (strlen(name) >= SHORTEST_TELLING_NAME)
        assert_absent(sent, name, strlen(name), name);
}

static void assert_id_absent(const GString *sent, const char *path)
{
    g_autofree char *id = NULL;

    if (g_file_get_contents(path, &id, NULL, NULL))
        assert_name_absent(sent, g_strstrip(id));
}

static void search_bytes(const GString *sent)
{
    const uint64_t word = SECRET_WORD;
    uint8_t varint[5];

    /* Past the first byte, which a return address would have had lowered by one. */
    for (size_t i = 0; i < sizeof varint; i++)
        varint[i] = 0x80 | (uint8_t)(word >> 7 * (i + 1));
    assert_absent(sent, varint, sizeof varint, "a word of the stack");
    assert_absent(sent, (const char *)&word + 1, 5, "a word of the stack");
    assert_name_absent(sent, "SECRET");
    assert_name_absent(sent, "handles_secrets");
    assert_name_absent(sent, "perf-basic-prof");
    assert_name_absent(sent, TOP_BUILD_DIR);
    assert_id_absent(sent, "/etc/machine-id");
    assert_id_absent(sent, "/proc/sys/kernel/random/boot_id");
}

/* Names as short as "root" can be told only as whole words. */
static void check_text(ProtobufCBinaryData bytes)
{
    g_autofree char *text = g_strdup_printf(" %.*s ", (int)bytes.len, bytes.data);
    const char *names[] = {g_get_user_name(), g_get_host_name()};

    ck_assert_msg(!strpbrk(text, "/\\"), "a path was sent:%s", text);
    g_strdelimit(text, ":=@", ' ');
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *word = g_strconcat(" ", names[i], " ", NULL);

        ck_assert_msg(!strstr(text, word), "%s was sent", names[i]);
    }
}

static void check_label(const Fieldprof__Wire__Label *label, const char *manual)
{
    g_autofree char *name = g_strdup_printf("`%.*s`", (int)label->name.len, label->name.data);

    ck_assert_msg(strstr(manual, name), "docs/privacy.md doesn't list the label %s", name);
    check_text(label->value);
}

static void check_profile(const Fieldprof__Wire__Profile *profile, const char *manual)
{
    ck_assert_uint_eq(profile->base.n_unknown_fields, 0);
    for (size_t i = 0; i < profile->n_labels; i++)
        check_label(profile->labels[i], manual);
    for (size_t i = 0; i < profile->n_strings; i++)
        check_text(profile->strings[i]);
    for (size_t i = 0; i < profile->n_modules; i++)
        check_text(profile->modules[i]->name);
    for (size_t i = 0; i < profile->n_threads; i++)
        check_text(profile->threads[i]->name);
    /* An address would tell where the host's code was loaded. */
    for (size_t i = 0; i < profile->n_frame_offset; i++)
        ck_assert_uint_lt(profile->frame_offset[i], UINT32_MAX);
}

static void search_fields(const GString *bodies)
{
    Fieldprof__Wire__Upload *upload =
        fieldprof__wire__upload__unpack(NULL, bodies->len, (const uint8_t *)bodies->str);
    g_autofree char *manual = NULL;

    ck_assert(g_file_get_contents(TOP_SOURCE_DIR "/docs/privacy.md", &manual, NULL, NULL));
    ck_assert(upload && upload->n_profiles > 0);
    for (size_t i = 0; i < upload->n_profiles; i++)
        check_profile(upload->profiles[i], manual);
    fieldprof__wire__upload__free_unpacked(upload, NULL);
}

static void check_heads(const char *heads)
{
    g_autoptr(GRegex) expected = g_regex_new(
        "^(POST /api/v1/profiles HTTP/1.1|Host: 127.0.0.1:\\d+|User-Agent: fieldprof/[0-9.]+|"
        "Accept: \\*/\\*|Content-Type: application/octet-stream|Content-Length: \\d+)\r\n",
        G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *rest = g_regex_replace_literal(expected, heads, -1, 0, "", 0, NULL);

    ck_assert_str_eq(rest, "");
}

START_TEST(uploads_hold_nothing_private)
{
    g_autoptr(Collector) collector = collector_start("");
    struct wiretap *tap = wiretap_start(collector);

    shell_ok("mkdir '" DIRECTORY "' && cd '" DIRECTORY "' && cp '%s' . && unset XDG_STATE_HOME && "
             "export HOME=\"$PWD\" USER=SECRET-user LOGNAME=SECRET-user HOSTNAME=SECRET-host "
             "  TOKEN=SECRET-variable FIELDPROF_URL=http://127.0.0.1:%u FIELDPROF_HZ=1000 "
             "  FIELDPROF_STARTUP_MS=200 FIELDPROF_WINDOW_MS=200 FIELDPROF_DUTY=1 "
             "  FIELDPROF_CHANNEL=" CHOSEN_LABEL " && "
             "{ %s SECRET-argument & wait $! && rm -f /tmp/perf-$!.map; } && "
             "'" TOP_BUILD_DIR "/fieldprof-flush'",
             programs[_i].file, tap->port, programs[_i].command);
    wiretap_stop(tap);

    /* The search can find what is there. */
    ck_assert(memmem(tap->bodies->str, tap->bodies->len, CHOSEN_LABEL, strlen(CHOSEN_LABEL)));
    ck_assert(memmem(tap->bodies->str, tap->bodies->len, GENERATED_NAME, strlen(GENERATED_NAME)));
    search_bytes(tap->bodies);
    search_fields(tap->bodies);
    check_heads(tap->heads->str);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("privacy");

    tcase_add_loop_test(suite_add_case(suite, "uploads"), uploads_hold_nothing_private, 0,
                        G_N_ELEMENTS(programs));
    return suite;
}
