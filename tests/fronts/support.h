/* What the tests of the HTTP front and the command line share. */
#ifndef FIELDPROF_TESTS_FRONTS_SUPPORT_H
#define FIELDPROF_TESTS_FRONTS_SUPPORT_H

#include "server/cli/output.h"
#include "tests/support/collector.h"
#include "tests/support/process.h"
#include "tests/support/suite.h"

#include <string.h>

/* Ten samples. */
#define FOLDED "main;parse;lex 5\nmain;parse 2\nmain;draw 3\n"

#define CURL "curl -s --noproxy '*' "

#define assert_contains(text, part)                                                                \
    ck_assert_msg(strstr(text, part), "no \"%s\" in: %.1500s", part, text)

/* Checks a response's status, and that its headers or body hold `part`. Frees it. */
#define expect(response, status, part) expect_response(response, status, part, __LINE__)
void expect_response(struct response *response, long status, const char *part, int line);

struct response *get(const struct collector *collector, const char *path, const char *headers);
struct response *post(const struct collector *collector, const char *path, const char *body);

/* Checks a command's exit code, and that what it printed on either stream holds `part`. */
#define expect_command(status, part, ...) expect_outcome(shell(__VA_ARGS__), status, part, __LINE__)
void expect_outcome(struct outcome *outcome, int status, const char *part, int line);

/* Runs `fieldprof token add OPTIONS`. The caller frees the token. */
char *add_token(const char *options);

int64_t stored_profiles(const struct collector *collector);

/* The value of the /metrics line that starts with `name`, or 0. */
double metric_value(const struct collector *collector, const char *name);
/* Waits until that is at least `value`. */
void await_metric(const struct collector *collector, const char *name, double value);

/* A connection on which `text` was sent. */
int connect_and_send(const struct collector *collector, const char *text);
/* Whether all of it went out. */
bool send_text(int connection, const char *text);
/* Reads until the collector closes the connection, and closes it. The caller frees the text. */
char *read_to_end(int connection);

#endif
