/* Each function fails the test if it can't do its job. */
#ifndef FIELDPROF_TESTS_FORMATS_SUPPORT_H
#define FIELDPROF_TESTS_FORMATS_SUPPORT_H

#include "server/formats/import.h"
#include "tests/support/process.h"
#include "tests/support/suite.h"

#define SEEDS TOP_SOURCE_DIR "/tests/formats/seeds"
#define READERS TOP_BUILD_DIR "/tests/formats/readers-installed"

/* The one profile in a file, found by content and validated. The caller owns it. */
struct profile *read_profile(GBytes *file);
struct profile *read_text(const char *text);
GBytes *load_file(const char *path);
void save_file(const char *path, GBytes *content);

/* A metric's values by stack, as sorted folded lines. An address shows as module+0xoffset. */
char *stacks_of(const struct profile *profile, const char *metric);
/* The same for folded text, and for what `fieldprof export --format folded ARGUMENTS` prints. */
char *sorted_stacks(const char *folded);
char *stored_stacks(const char *arguments);

/* The metric of this name, and its total. */
const struct metric *metric_of(const struct profile *profile, const char *name);
int64_t total_of(const struct profile *profile, const char *metric);
/* The total of a metric in `fieldprof summary ARGUMENTS`; 0 if there is none. */
int64_t stored_total(const char *arguments, const char *metric);

/* Compares long texts, and frees both. */
#define assert_same_text(actual, expected) assert_same_lines(actual, expected, __LINE__)
void assert_same_lines(char *actual, char *expected, int line);

#define assert_stacks(profile, metric, expected)                                                   \
    do {                                                                                           \
        g_autofree char *stacks = stacks_of(profile, metric);                                      \
                                                                                                   \
        ck_assert_str_eq(stacks, expected);                                                        \
    } while (0)

#define assert_holds(text, part)                                                                   \
    ck_assert_msg(strstr(text, part), "\"%s\" is not in: %.2000s", part, text)

/* Reading or validating fails, with a message that holds `fault`. */
void assert_refused(GBytes *file, const char *fault);
void assert_text_refused(const char *text, const char *fault);

/* A valid profile like a reporter's, with named frames, several threads and states, and markers. */
struct profile *random_profile(uint32_t seed);

/* Imports it into fieldprof.db, as a reporter's upload. */
void store_profile(struct profile *profile);

#endif
