/* Files that are damaged, enormous or of the wrong kind. */
#include "server/symbols/isolate.h"
#include "tests/symbols/support.h"

#include <fcntl.h>
#include <unistd.h>

#define SEED 4
#define CORRUPTIONS 60

/* Overwrites bytes at an offset into a section of `bad`. */
#define POKE(section, offset, bytes)                                                               \
    "printf '" bytes "' | dd of=bad bs=1 conv=notrunc status=none seek=$((" offset " + 0x$("       \
    "objdump -h bad | awk '$2 == \"" section "\" { print $6 }')))"
#define COMPRESSED "objcopy --compress-debug-sections=zlib app bad && "

static const struct damage {
    const char *command; /* makes `bad` from `app` */
    long status;
    const char *message;
} damages[] = {
    {"echo '#!/bin/sh' > bad", 422, "not an ELF file"},
    {"gcc -c -g src/plain.c -o bad", 422, "an object file"},
    {"head -c 30 app > bad", 400, "cut short"},
    {"head -c -100 app > bad", 400, "cut short"},
    {"cp app bad && " POKE(".debug_info", "0", "\\377\\377\\377\\177"), 400, "DWARF is damaged"},
    {"cp app bad && " POKE(".debug_line", "4", "\\11"), 400, "line table"},
    {COMPRESSED POKE(".debug_info", "40", "damage"), 400, ".debug_info is damaged"},
    {COMPRESSED POKE(".debug_info", "13", "\\1"), 413, "it unpacks to 1048576 MiB"},
    {"strip -o bad app && echo text > mini && objcopy --add-section .gnu_debugdata=mini bad", 400,
     "MiniDebugInfo is damaged"},
};

START_TEST(damage_is_named_and_nothing_is_stored)
{
    g_autoptr(Program) program = build("app", GCC C_APP);
    g_autoptr(Collector) collector = collector_start("");

    shell_ok("%s", damages[_i].command);
    upload_sample(collector, program);
    expect(post_symbols(collector, "bad"), damages[_i].status, damages[_i].message);
    expect_command(1, damages[_i].message, "fieldprof symbols add bad");
    expect_unnamed(collector, program);
    expect(post_symbols(collector, "app"), 200, "\"stored\":true");
}
END_TEST

START_TEST(one_bad_file_does_not_keep_the_others_out)
{
    g_autoptr(Program) program = build("app", GCC C_APP " && head -c 5000 app > cut");
    g_autoptr(Collector) collector = collector_start("");

    upload_sample(collector, program);
    expect_command(1, "2 files could not be added", "fieldprof symbols add cut absent app");
    expect_stacks(collector, "", SAMPLE_STACK);
    expect(post(collector, "symbols", ""), 400, "empty");
    expect(post(collector, "symbols", "\177fpsyms\n and no more"), 400, "damaged");
    expect(post(collector, "symbols/known", "../etc"), 400, "not a build id");
}
END_TEST

START_TEST(random_damage_is_refused_or_read)
{
    program_free(build("app", GCC "src/scoped.cc -o app && " DETACH("app")));

    g_autoptr(GBytes) sound = read_bytes("app.debug");
    g_autoptr(Collector) collector = collector_start("");
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    int32_t size = (int32_t)g_bytes_get_size(sound);
    int refused = 0;

    for (int i = 0; i < CORRUPTIONS; i++) {
        g_autofree uint8_t *bytes = g_memdup2(g_bytes_get_data(sound, NULL), size);

        for (int changes = 1 << i % 8; changes > 0; changes--)
            bytes[g_rand_int_range(random, 0, size)] = g_rand_int(random);

        g_autoptr(Response) reply =
            collector_request(collector, "POST", "symbols", NULL, bytes, size);

        ck_assert_msg(reply->status >= 200 && reply->status < 500, "%d: %s", i, reply->body->str);
        refused += reply->status != 200;
    }
    ck_assert_int_gt(refused, 0);
    ck_assert_int_lt(refused, CORRUPTIONS);
}
END_TEST

/* Each parameter holds the one before it twice, so this would be terabytes long. */
static char *symbol_that_explodes(void)
{
    GString *symbol = g_string_new("_Z1fI1AIiiE");

    for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        g_string_append_printf(symbol, "S0_IS%c_S%c_E", *digit, *digit);
    return g_string_free(g_string_append(symbol, "Evv"), false);
}

START_TEST(a_name_that_explodes_is_cut)
{
    g_autofree char *symbol = symbol_that_explodes();
    g_autofree char *command =
        g_strdup_printf(GCC "-g0 " C_APP " && objcopy --redefine-sym outer=%s app", symbol);
    g_autoptr(Program) program = build("app", command);
    g_autoptr(Collector) collector = collector_start("");

    upload_sample(collector, program);
    expect(post_symbols(collector, "app"), 200, "symtab");

    g_autofree char *stacks = stacks_of(collector, "");

    ck_assert(g_str_has_prefix(stacks, "main;f<A<int, int>, A<A<int, int>, A<int, int> >"));
    ck_assert(g_regex_match_simple("\\.{3}[0-9a-f]{16} 1$", stacks, 0, 0));
}
END_TEST

START_TEST(a_conversion_ends_at_its_time_limit_or_when_cancelled)
{
    g_autofree char *path = shell_output("printf %%s %s", BY_BUILD_ID(SYSTEM_DEBUG_FOLDER, LIBC));
    struct conversion conversion = conversion_of(&(struct symbol_sources){.foreign = true});
    atomic_bool cancelled = _i;
    g_autoptr(GError) error = NULL;

    conversion.fds[SOURCE_DEBUG] = open(path, O_RDONLY | O_CLOEXEC);
    conversion.cancelled = &cancelled;
    conversion.limit_ms = 1;
    ck_assert_ptr_null(convert_isolated(&conversion, &error));
    assert_contains(error->message, _i ? "cancelled" : "took over 0.001 s");
    close(conversion.fds[SOURCE_DEBUG]);
}
END_TEST

START_TEST(size_alone_costs_little_and_past_the_limit_is_refused)
{
    g_autoptr(Program) program = build("app", GCC C_APP " && truncate -s 20G app");
    g_autoptr(Collector) collector = collector_start("");

    upload_sample(collector, program);
    expect_command(0, "larger than the limit", CURL "-X POST -T app %s/api/v1/symbols",
                   collector->url);
    shell_ok("fieldprof symbols add app");
    expect_stacks(collector, "", SAMPLE_STACK);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("damage");
    TCase *test_case = suite_add_case(suite, "damage");

    tcase_add_loop_test(test_case, damage_is_named_and_nothing_is_stored, 0, G_N_ELEMENTS(damages));
    tcase_add_test(test_case, one_bad_file_does_not_keep_the_others_out);
    tcase_add_test(test_case, random_damage_is_refused_or_read);
    tcase_add_test(test_case, a_name_that_explodes_is_cut);
    tcase_add_loop_test(test_case, a_conversion_ends_at_its_time_limit_or_when_cancelled, 0, 2);
    tcase_add_test(test_case, size_alone_costs_little_and_past_the_limit_is_refused);
    return suite;
}
