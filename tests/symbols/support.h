/* Builds the fixtures, and makes profiles of them. */
#ifndef FIELDPROF_TESTS_SYMBOLS_SUPPORT_H
#define FIELDPROF_TESTS_SYMBOLS_SUPPORT_H

#include "server/profile/profile.h"
#include "tests/fronts/support.h"

/* The sources of the fixture in C, once build() has copied them. */
#define PLAIN "src/plain.c src/other.c"
#define C_APP PLAIN " -o app"
#define GCC "gcc -O2 -g "
#define SPLIT "-gsplit-dwarf "
#define LIBC "$(gcc -print-file-name=libc.so.6)"

/* Shell commands that leave FILE stripped, and its symbols in FILE.debug. */
#define DETACH(file) "objcopy --only-keep-debug " file " " file ".debug && strip " file
/* The same for `app`, with part of its DWARF moved to common.debug. */
#define DWZ " && cp app twin && dwz -m common.debug app twin && rm twin && " DETACH("app")
/* A shell word: where the debug folder FOLDER would keep the debug file of FILE. */
#define BY_BUILD_ID(folder, file)                                                                  \
    folder "/.build-id/$(readelf -n " file " | sed -n 's|.*Build ID: \\(..\\)|\\1/|p').debug"

/* An instruction, and what its source says that it is called: see fixtures/mark.h. */
struct mark {
    uint64_t address;
    uint64_t file_offset;
    char *functions;
};

struct program {
    char *name;
    char *build_id;
    GArray *marks; /* struct mark */
};

/* Runs a shell command beside a copy of the fixtures in src/, and reads the file that it made. */
struct program *build(const char *path, const char *command);
void program_free(struct program *program);

typedef struct program Program;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Program, program_free)

/* The first mark with exactly this text. */
const struct mark *find_mark(const struct program *program, const char *functions);

/* A profile of the product "app", with one thread and no samples yet. */
struct profile *profile_of_version(const char *version);

/* The node for an address of the program, called from `parent`. */
uint32_t node_at(struct profile *profile, uint32_t parent, const struct program *program,
                 uint64_t address);
void add_sample(struct profile *profile, uint32_t node, int64_t cpu_ms);

/* Adds a sample. The rest are a program and the text of one of its marks for each frame, outermost
 * first, and NULL. */
void add_marked_sample(struct profile *profile, int64_t cpu_ms, ...) G_GNUC_NULL_TERMINATED;

/* Uploads as a reporter does, and frees the profile. */
void upload(const struct collector *collector, struct profile *profile);

/* Uploads a profile with one sample of 1 ms, whose stack is SAMPLE_STACK. */
void upload_sample(const struct collector *collector, const struct program *program);
#define SAMPLE_STACK "main;outer;middle;inner 1\n"
#define SAMPLE_STACK_WITHOUT_INLINED "main;outer 1\n"
/* That stack without symbols. The caller frees it. */
char *unnamed_sample_stack(const struct program *program);

/* What `GET callstacks?PARAMETERS` answers, as sorted lines of "a;b MILLISECONDS". */
char *stacks_of(const struct collector *collector, const char *parameters);

#define expect_stacks(collector, parameters, expected)                                             \
    do {                                                                                           \
        g_autofree char *found_stacks = stacks_of(collector, parameters);                          \
                                                                                                   \
        ck_assert_str_eq(found_stacks, expected);                                                  \
    } while (0)

#define expect_unnamed(collector, program)                                                         \
    do {                                                                                           \
        g_autofree char *unnamed_stack = unnamed_sample_stack(program);                            \
                                                                                                   \
        expect_stacks(collector, "", unnamed_stack);                                               \
    } while (0)

/* Expects these stacks of all profiles, waiting for them. */
void await_stacks(const struct collector *collector, const char *expected);

/* Repeats a shell command until it succeeds. */
void await_command(const char *command);

#define expect_output(expected, ...)                                                               \
    do {                                                                                           \
        g_autofree char *found_output = shell_output(__VA_ARGS__);                                 \
                                                                                                   \
        ck_assert_str_eq(found_output, expected);                                                  \
    } while (0)

/* `POST symbols` with a file as the body. */
struct response *post_symbols(const struct collector *collector, const char *path);

GBytes *read_bytes(const char *path);

#endif
