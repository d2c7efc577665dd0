/* Runs the guest, and asks what it reported. */
#ifndef FIELDPROF_TESTS_SAMPLER_SUPPORT_H
#define FIELDPROF_TESTS_SAMPLER_SUPPORT_H

#include "tests/support/process.h"
#include "tests/support/suite.h"

#define GUEST TOP_BUILD_DIR "/tests/sampler/guest"

/* Runs it to a silent success, with a spool in the working directory, and stores what it spooled.
 * Returns its output, which holds until the next call. */
const char *guest(const char *environment, const char *steps);

/* The sum of the numbers after each `name` in the guest's output. */
double printed(const char *output, const char *name);

/* The first value that the query gives, or 0 for NULL. */
double query(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Milliseconds of a metric, over the samples for which the SQL condition holds. */
double time_of(const char *metric, const char *condition);

/* The same, over the complete stacks that hold these frames in a row, parted by ";". */
double time_in(const char *metric, const char *frames, const char *condition);

#define ALL "1"

#define profile_count(condition) query("SELECT count(*) FROM profiles WHERE %s", condition)

/* A share of the expected value, for the sum of random errors. */
#define assert_near(value, expected, share)                                                        \
    ck_assert_double_eq_tol(value, expected, (share) * (expected))

#endif
