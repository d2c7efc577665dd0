/* What every test program defines, and the helpers for doing so. */
#ifndef FIELDPROF_TESTS_SUITE_H
#define FIELDPROF_TESTS_SUITE_H

#include <check.h>

Suite *test_suite(void);

/* Adds a case whose tests each start in an empty directory of their own, removed afterwards,
 * with a time limit that only a hang reaches. */
TCase *suite_add_case(Suite *suite, const char *name);

/* The directory that holds those of the tests, for what they share. */
const char *suite_directory(void);

/* Fails with the message of `error`, a GError pointer, unless `succeeded` holds. */
#define assert_ok(succeeded, error)                                                                \
    do {                                                                                           \
        if (!(succeeded))                                                                          \
            ck_abort_msg("%s: %s", #succeeded, (error) ? (error)->message : "failed");             \
    } while (0)

#endif
