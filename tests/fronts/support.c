#include "tests/fronts/support.h"

#include <arpa/inet.h>
#include <unistd.h>

#define POLL_US (5 * G_TIME_SPAN_MILLISECOND)

void expect_response(struct response *response, long status, const char *part, int line)
{
    ck_assert_msg(response->status == status &&
                      (strstr(response->headers->str, part) || strstr(response->body->str, part)),
                  "line %d: expected %ld and \"%s\", got: %.1000s%.1000s", line, status, part,
                  response->headers->str, response->body->str);
    response_free(response);
}

struct response *get(const struct collector *collector, const char *path, const char *headers)
{
    return collector_request(collector, "GET", path, headers, NULL, 0);
}

struct response *post(const struct collector *collector, const char *path, const char *body)
{
    return collector_request(collector, "POST", path, NULL, body, strlen(body));
}

void expect_outcome(struct outcome *outcome, int status, const char *part, int line)
{
    ck_assert_msg(outcome->status == status &&
                      (strstr(outcome->out, part) || strstr(outcome->err, part)),
                  "line %d: expected %d and \"%s\", got %d: %.1500s%.1500s", line, status, part,
                  outcome->status, outcome->out, outcome->err);
    outcome_free(outcome);
}

char *add_token(const char *options)
{
    return g_strchomp(shell_output("fieldprof token add %s", options));
}

int64_t stored_profiles(const struct collector *collector)
{
    json_auto_t *summary = collector_get(collector, "summary");

    return member_integer(summary, "profiles");
}

double metric_value(const struct collector *collector, const char *name)
{
    g_autoptr(Response) response = get(collector, "/metrics", NULL);
    g_autofree char *start = g_strdup_printf("\n%s ", name);
    const char *line = strstr(response->body->str, start);

    ck_assert_int_eq(response->status, 200);
    return line ? g_ascii_strtod(line + strlen(start), NULL) : 0;
}

void await_metric(const struct collector *collector, const char *name, double value)
{
    while (metric_value(collector, name) < value)
        g_usleep(POLL_US);
}

int connect_and_send(const struct collector *collector, const char *text)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET,
        .sin_port = htons(collector->port),
        .sin_addr.s_addr = htonl(INADDR_LOOPBACK),
    };
    int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    ck_assert_int_eq(connect(connection, (struct sockaddr *)&address, sizeof address), 0);
    ck_assert(send_text(connection, text));
    return connection;
}

bool send_text(int connection, const char *text)
{
    return send(connection, text, strlen(text), MSG_NOSIGNAL) == (ssize_t)strlen(text);
}

char *read_to_end(int connection)
{
    GString *text = g_string_new(NULL);
    char piece[BUFSIZ];

    for (ssize_t size = 0; (size = read(connection, piece, sizeof piece)) > 0;)
        g_string_append_len(text, piece, size);
    close(connection);
    return g_string_free(text, FALSE);
}
