#include "tests/support/collector.h"

#include "tests/support/process.h"
#include "tests/support/suite.h"

#include <curl/curl.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOG_FILE "collector.log"
/* Check's messages have a size limit. */
#define QUOTED_BYTES 3000

static void fail_with_log(const char *what)
{
    g_autofree char *log = NULL;
    gsize size = 0;

    g_file_get_contents(LOG_FILE, &log, &size, NULL);

    /* A sanitizer's report says the most at its start. */
    const char *report = log ? strstr(log, "Sanitizer: ") : NULL;

    ck_abort_msg("%s: %.*s", what, QUOTED_BYTES,
                 report ? report
                 : log  ? log + size - MIN(size, QUOTED_BYTES)
                        : "");
}

static void die_with_parent(void *unused)
{
    (void)unused;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static void read_address(struct collector *collector, int output)
{
    FILE *stream = fdopen(output, "r");
    char line[PATH_MAX] = "";
    const char *url = stream && fgets(line, sizeof line, stream) ? strstr(line, " at http") : NULL;

    if (stream)
        fclose(stream);
    if (!url) {
        fail_with_log("the collector did not start");
        return;
    }
    collector->url = g_strchomp(g_strdup(url + strlen(" at ")));
    collector->port = g_ascii_strtoull(strrchr(url, ':') + 1, NULL, 10);
}

struct collector *collector_start(const char *options)
{
    g_autofree char *program = g_shell_quote(FIELDPROF_PROGRAM);
    g_autofree char *command = g_strconcat(program, " serve --listen 127.0.0.1:0 ", options, NULL);
    struct collector *collector = g_new0(struct collector, 1);
    int log = open(LOG_FILE, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) arguments = NULL;
    int output = -1;

    curl_global_init(CURL_GLOBAL_DEFAULT);
    assert_ok(g_shell_parse_argv(command, NULL, &arguments, &error), error);
    assert_ok(g_spawn_async_with_pipes_and_fds(NULL, (const char *const *)arguments, NULL,
                                               G_SPAWN_DO_NOT_REAP_CHILD, die_with_parent, NULL, -1,
                                               -1, log, NULL, NULL, 0, &collector->pid, NULL,
                                               &output, NULL, &error),
              error);
    close(log);
    read_address(collector, output);
    return collector;
}

int collector_end(struct collector *collector, int signal_number)
{
    int status = 0;

    ck_assert_int_gt(collector->pid, 0);
    kill(collector->pid, signal_number);
    ck_assert_int_eq(waitpid(collector->pid, &status, 0), collector->pid);
    collector->pid = 0;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void collector_stop(struct collector *collector)
{
    if (collector->pid && collector_end(collector, SIGTERM) != 0)
        fail_with_log("the collector did not stop cleanly");
    g_free(collector->url);
    g_free(collector);
}

void response_free(struct response *response)
{
    g_string_free(response->headers, TRUE);
    g_string_free(response->body, TRUE);
    json_decref(response->json);
    g_free(response);
}

static size_t collect(char *data, size_t size, size_t count, void *text)
{
    g_string_append_len(text, data, (gssize)(size * count));
    return size * count;
}

static struct curl_slist *header_list(const struct collector *collector, const char *headers)
{
    g_auto(GStrv) lines = g_strsplit(headers ? headers : "", "\n", 0);
    g_autofree char *authorization = g_strconcat("Authorization: Bearer ", collector->token, NULL);
    struct curl_slist *list = collector->token ? curl_slist_append(NULL, authorization) : NULL;

    for (char **line = lines; *line; line++)
        list = curl_slist_append(list, *line);
    return list;
}

struct response *collector_request(const struct collector *collector, const char *method,
                                   const char *path, const char *headers, const void *body,
                                   size_t size)
{
    g_autofree char *escaped = g_uri_escape_string(path, "/?&=+%#:,", FALSE);
    g_autofree char *url =
        g_strconcat(collector->url, *path == '/' ? "" : "/api/v1/", escaped, NULL);
    struct curl_slist *list = header_list(collector, headers);
    struct response *response = g_new0(struct response, 1);
    CURL *handle = curl_easy_init();

    response->headers = g_string_new(NULL);
    response->body = g_string_new(NULL);
    curl_easy_setopt(handle, CURLOPT_URL, url);
    curl_easy_setopt(handle, CURLOPT_PROXY, "");
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, method);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, list);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, response->body);
    curl_easy_setopt(handle, CURLOPT_HEADERDATA, response->headers);
    if (body) {
        curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
        curl_easy_setopt(handle, CURLOPT_POSTFIELDS, body);
    }
    if (curl_easy_perform(handle) == CURLE_OK)
        curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &response->status);
    curl_easy_cleanup(handle);
    curl_slist_free_all(list);
    response->json = json_loadb(response->body->str, response->body->len, JSON_ALLOW_NUL, NULL);
    return response;
}

static json_t *request_json(const struct collector *collector, const char *method, const char *path,
                            const void *body, size_t size)
{
    g_autoptr(Response) response = collector_request(collector, method, path, NULL, body, size);

    if (response->status == 0)
        fail_with_log("the collector did not answer");
    ck_assert_msg(response->status == 200 && response->json, "%s %.200s: status %ld: %.*s", method,
                  path, response->status, QUOTED_BYTES, response->body->str);
    return json_incref(response->json);
}

json_t *collector_get(const struct collector *collector, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *path = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return request_json(collector, "GET", path, NULL, 0);
}

json_t *collector_post(const struct collector *collector, const char *path, const void *body,
                       size_t size)
{
    return request_json(collector, "POST", path, body ? body : "", size);
}
