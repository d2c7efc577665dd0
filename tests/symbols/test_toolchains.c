/* What compilers, linkers and packagers make, read into tables. */
#include "server/symbols/isolate.h"
#include "tests/symbols/support.h"

#define CLANG "clang -O2 -g "
#define CROSS(target) CLANG "--target=" target " -nostdlib -static -fuse-ld=lld -Wl,-e,main "
#define RUSTC "rustc -O -g --edition 2021 --crate-type cdylib -C panic=abort src/generic.rs "
#define FAR "-Wl,--section-start=.far=0x800000 "
#define GC "-ffunction-sections -Wl,--gc-sections "
#define CXX_APP "src/scoped.cc -fno-exceptions -o app"

/* As the GDB manual describes it. */
#define MINI_DEBUG                                                                                 \
    " && objcopy --only-keep-debug --strip-debug app mini && xz mini && strip app"                 \
    " && objcopy --add-section .gnu_debugdata=mini.xz app"

static const struct recipe {
    const char *command; /* makes `app`, and perhaps `app.debug` */
    const char *symbols; /* the rank's name, if not "dwarf" */
} recipes[] = {
    {GCC "-fuse-ld=bfd -pie -fPIE " GC C_APP},
    {GCC "-fuse-ld=bfd -no-pie " C_APP " && " DETACH("app")},
    {GCC "-fuse-ld=bfd -shared -fPIC " C_APP " && " DETACH("app")},
    {GCC "-fuse-ld=bfd -Wl,-z,noseparate-code " C_APP " && " DETACH("app")},
    {GCC "-fuse-ld=bfd " FAR C_APP},
    {GCC "-fuse-ld=gold -pie -fPIE " GC C_APP " && " DETACH("app")},
    {GCC "-fuse-ld=gold -no-pie " C_APP " && " DETACH("app")},
    {GCC "-fuse-ld=gold -shared -fPIC " C_APP},
    {GCC "-fuse-ld=gold -no-pie " FAR C_APP},
    {GCC "-fuse-ld=lld -pie -fPIE " GC C_APP " && " DETACH("app")},
    {GCC "-fuse-ld=lld -no-pie " C_APP " && " DETACH("app")},
    {GCC "-fuse-ld=lld -shared -fPIC " C_APP},
    {GCC "-fuse-ld=lld " FAR C_APP},
    {GCC "-static " C_APP " && " DETACH("app")},
    {GCC "-O0 " C_APP},
    {GCC "-g1 " C_APP},
    {GCC "-flto " C_APP},
    {GCC "-gdwarf-3 " C_APP},
    {GCC "-gdwarf-4 " GC C_APP},
    {GCC "-gdwarf-5 -gdwarf64 " C_APP},
    {CLANG "-gdwarf-4 " C_APP},
    {CLANG "-gdwarf-5 -fuse-ld=lld " GC C_APP},
    {CLANG "-flto=thin -fuse-ld=lld " C_APP},
    {CLANG "-gline-tables-only " C_APP},

    {GCC "-gz=zlib " C_APP},
    {GCC C_APP " && objcopy --compress-debug-sections=zlib-gnu app"},
    {GCC C_APP " && objcopy --compress-debug-sections=zstd app"},
    {GCC "-gdwarf-4 " SPLIT C_APP},
    {GCC "-gdwarf-5 " SPLIT GC C_APP},
    {CLANG "-gdwarf-5 " SPLIT "-c " PLAIN " && clang plain.o other.o -o app"},
    {GCC "-gdwarf-4 " SPLIT C_APP " && dwp -e app && rm *.dwo && " DETACH("app")},
    {CLANG "-gdwarf-5 " SPLIT "-c " PLAIN " && clang plain.o other.o -o app"
           " && llvm-dwp -e app -o app.dwp && rm *.dwo"},
    {"mkdir objects && cd objects && " GCC SPLIT "../src/plain.c ../src/other.c -o app && mv * .."},
    {GCC SPLIT C_APP " && rm *.dwo", "partial-dwarf"},
    {GCC "-gdwarf-4 " C_APP DWZ},
    {GCC "-gdwarf-5 " C_APP DWZ},
    {GCC C_APP " && cp app twin && dwz --dwarf-5 -m common.debug app twin"},
    {GCC C_APP DWZ " && rm common.debug", "partial-dwarf"},
    {GCC C_APP " && strip --strip-debug app", "symtab"},
    {GCC "-flto -g0 " C_APP, "symtab"},
    {GCC C_APP MINI_DEBUG, "minidebuginfo"},

    {"aarch64-linux-gnu-" GCC C_APP},
    {CROSS("i686-linux-gnu") "-gdwarf-4 " C_APP},
    {CROSS("armv7a-linux-gnueabihf") "-mthumb " C_APP},
    {CROSS("armv7a-linux-gnueabihf") "-mthumb -g0 " C_APP, "symtab"},
    {CROSS("powerpc-linux-gnu") "-gz=zlib " C_APP},
    {CROSS("riscv64-linux-gnu") "-mno-relax " C_APP},

    {GCC "-gdwarf-4 " CXX_APP},
    {GCC "-gdwarf-5 " CXX_APP DWZ},
    {GCC "-flto " CXX_APP},
    {GCC "-fdebug-types-section " CXX_APP},
    {GCC SPLIT CXX_APP},
    {GCC "-g0 " CXX_APP, "symtab"},
    {CLANG CXX_APP},
    {CLANG "-g0 " CXX_APP, "symtab"},
    {RUSTC "-o app"},
    {RUSTC "-C symbol-mangling-version=v0 -o app"},
    {RUSTC "-o app && strip --strip-debug app", "symtab"},
};

static struct symbol_table *table_of(const char *path)
{
    const char *const no_folders[] = {NULL};
    g_autoptr(GError) error = NULL;
    g_auto(SymbolSources) sources = {0};

    sources_offer(&sources, elf_file_open(path, &error));
    assert_ok(sources_build_id(&sources), error);

    g_autofree char *build_id = g_strdup(sources_build_id(&sources));

    sources_search(&sources, build_id, &(struct symbol_places){.folders = no_folders});

    struct conversion conversion = conversion_of(&sources);
    g_autoptr(GBytes) bytes = convert_isolated(&conversion, &error);

    assert_ok(bytes, error);
    return symbol_table_open(bytes, NULL);
}

static void expect_source_line(const struct source_frame *frame, const char *part)
{
    g_autofree char *text = NULL;

    ck_assert_msg(frame->file && g_file_get_contents(frame->file, &text, NULL, NULL),
                  "%s is said to be in %s", frame->function, frame->file ?: "no file");

    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

    ck_assert_msg(frame->line && frame->line <= g_strv_length(lines) &&
                      strstr(lines[frame->line - 1], part),
                  "%s:%u does not hold %s", frame->file, frame->line, part);
}

static const char *unqualified(const char *function)
{
    const char *colon = strrchr(function, ':');

    return colon ? colon + 1 : function;
}

static void check_mark(struct symbol_table *table, const struct mark *mark, bool is_file_offset)
{
    enum symbol_quality quality = rank_quality(symbol_table_rank(table));
    struct source_frame frames[MAX_INLINE_DEPTH];
    size_t count = symbol_table_lookup(table, is_file_offset ? mark->file_offset : mark->address,
                                       is_file_offset, frames);
    g_autoptr(GString) found = g_string_new(NULL);
    g_autofree char *expected =
        g_strndup(mark->functions, strcspn(mark->functions, quality == QUALITY_DWARF ? "" : ";"));

    for (size_t i = 0; i < count; i++)
        g_string_append_printf(found, "%s%s", i ? ";" : "", frames[i].function);
    ck_assert_msg(count && g_pattern_match_simple(expected, found->str), "%s is called \"%s\"",
                  expected, found->str);
    ck_assert_msg(!strchr(found->str, '.'), "%s keeps a suffix", found->str);
    for (size_t i = 0; quality >= QUALITY_PARTIAL_DWARF && i < count; i++)
        if (i + 1 == count)
            expect_source_line(&frames[i], mark->functions);
        else
            expect_source_line(&frames[i], unqualified(frames[i + 1].function));
}

START_TEST(marks_are_named_as_their_source_says)
{
    g_autoptr(Program) program = build("app", recipes[_i].command);
    g_autoptr(SymbolTable) table =
        table_of(g_file_test("app.debug", G_FILE_TEST_EXISTS) ? "app.debug" : "app");

    ck_assert_str_eq(rank_name(symbol_table_rank(table)), recipes[_i].symbols ?: "dwarf");
    ck_assert_uint_ge(program->marks->len, 3);
    for (size_t i = 0; i < program->marks->len; i++) {
        check_mark(table, &g_array_index(program->marks, struct mark, i), false);
        check_mark(table, &g_array_index(program->marks, struct mark, i), true);
    }
}
END_TEST

START_TEST(the_fixture_has_what_the_recipes_are_meant_to_test)
{
    program_free(build("app", GCC FAR C_APP));

    g_autofree char *symbols = shell_output("nm app");

    assert_contains(symbols, "has_cold_half.cold");
    assert_contains(symbols, "takes_constant.constprop.");
    assert_contains(symbols, "takes_pointer.isra.");
    assert_contains(symbols, "leaves_early.part.");
    expect_output("2\n", "readelf -lW app | grep -c 'LOAD.* R E '");
    expect_output("0\n", GCC GC C_APP " && { nm app | grep -c unreferenced || true; }");
    shell_ok(GCC C_APP DWZ " && readelf --debug-dump=info,no-follow-links app.debug | grep '<alt'");
}
END_TEST

/* A stripped library names its exports, and lends their names to nothing beside them. */
START_TEST(exports_name_only_their_own_bytes)
{
    g_autoptr(Program) program = build("app", GCC "-shared -fPIC " C_APP " && strip app");
    g_autoptr(SymbolTable) table = table_of("app");
    struct source_frame frames[MAX_INLINE_DEPTH];

    ck_assert_str_eq(rank_name(symbol_table_rank(table)), "exports");
    check_mark(table, find_mark(program, "other_file"), false);
    ck_assert_uint_eq(
        symbol_table_lookup(table, find_mark(program, "outer")->address, false, frames), 0);
    ck_assert_uint_eq(
        symbol_table_lookup(table, find_mark(program, "helper*")->address, false, frames), 0);
}
END_TEST

START_TEST(the_linkers_stubs_have_a_name)
{
    program_free(build("app", GCC "src/running.c -o app && " DETACH("app")));

    g_autoptr(SymbolTable) table = table_of("app.debug");
    g_autofree char *stub = shell_output("objdump -d app | grep '<time@plt>:'");
    struct source_frame frames[MAX_INLINE_DEPTH];

    ck_assert_uint_eq(symbol_table_lookup(table, g_ascii_strtoull(stub, NULL, 16), false, frames),
                      1);
    ck_assert_str_eq(frames[0].function, "[plt]");
}
END_TEST

#define LIBC_ADDRESSES 3000

START_TEST(libc_has_the_lines_that_llvm_symbolizer_finds)
{
    g_autofree char *path = shell_output("printf %%s %s", BY_BUILD_ID(SYSTEM_DEBUG_FOLDER, LIBC));
    g_autoptr(SymbolTable) table = table_of(path);
    /* The middle of each function; then each answer's line numbers, innermost first. */
    g_autofree char *answers = shell_output(
        "nm -S -t d %s | awk '$3 ~ /^[tT]$/ && n++ < %d { printf \"0x%%x\\n\", $1 + $2 / 2 }'"
        " | llvm-symbolizer --obj=%s --addresses --functions=none --output-style=GNU"
        " | sed -E 's/.*:([0-9]+).*/\\1/' | tr '\\n' ' ' | sed 's/ 0x/ \\n0x/g'",
        path, LIBC_ADDRESSES, path);
    g_auto(GStrv) lines = g_strsplit(answers, "\n", -1);

    ck_assert_uint_eq(g_strv_length(lines), LIBC_ADDRESSES);
    for (char **line = lines; *line; line++) {
        struct source_frame frames[MAX_INLINE_DEPTH];
        uint64_t address = g_ascii_strtoull(*line, NULL, 16);
        g_autoptr(GString) ours = g_string_new(NULL);

        g_string_printf(ours, "0x%" G_GINT64_MODIFIER "x ", address);
        for (size_t i = symbol_table_lookup(table, address, false, frames); i > 0; i--)
            g_string_append_printf(ours, "%u ", frames[i - 1].line);
        ck_assert_str_eq(ours->str, *line);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("toolchains");
    TCase *test_case = suite_add_case(suite, "toolchains");

    tcase_add_loop_test(test_case, marks_are_named_as_their_source_says, 0, G_N_ELEMENTS(recipes));
    tcase_add_test(test_case, the_fixture_has_what_the_recipes_are_meant_to_test);
    tcase_add_test(test_case, exports_name_only_their_own_bytes);
    tcase_add_test(test_case, the_linkers_stubs_have_a_name);
    tcase_add_test(test_case, libc_has_the_lines_that_llvm_symbolizer_finds);
    return suite;
}
