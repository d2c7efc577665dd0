#include "tests/hosts/wiretap.h"

#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

#include "tests/support/suite.h"

#define LARGEST_UPLOAD ((size_t)16 << 20)
#define LENGTH_HEADER "Content-Length:"

static void keep_body(struct wiretap *tap, const char *body, size_t size)
{
    g_autofree char *plain = g_malloc(LARGEST_UPLOAD);
    size_t plain_size = ZSTD_decompress(plain, LARGEST_UPLOAD, body, size);

    ck_assert(!ZSTD_isError(plain_size));
    g_string_append_len(tap->bodies, plain, (gssize)plain_size);
}

static void relay(struct wiretap *tap, FILE *client)
{
    char line[4096];
    size_t size = 0;

    while (fgets(line, sizeof line, client) && strcmp(line, "\r\n") != 0) {
        g_string_append(tap->heads, line);
        if (g_str_has_prefix(line, LENGTH_HEADER))
            size = g_ascii_strtoull(line + strlen(LENGTH_HEADER), NULL, 10);
    }

    g_autofree char *body = g_malloc(size);

    /* The host may exit in the middle of an upload. */
    if (!size || fread(body, size, 1, client) != 1)
        return;
    keep_body(tap, body, size);

    g_autoptr(Response) response =
        collector_request(tap->collector, "POST", "profiles", NULL, body, size);
    g_autofree char *reply = g_strdup_printf("HTTP/1.1 %ld \r\nConnection: close\r\n\r\n%s",
                                             response->status, response->body->str);

    send(fileno(client), reply, strlen(reply), MSG_NOSIGNAL);
}

static void *serve(void *tap_pointer)
{
    struct wiretap *tap = tap_pointer;

    for (int connection; (connection = accept4(tap->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        FILE *client = fdopen(connection, "r");

        relay(tap, client);
        fclose(client);
    }
    return NULL;
}

struct wiretap *wiretap_start(const struct collector *collector)
{
    struct wiretap *tap = g_new0(struct wiretap, 1);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;

    tap->collector = collector;
    tap->heads = g_string_new(NULL);
    tap->bodies = g_string_new(NULL);
    tap->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    ck_assert_int_eq(bind(tap->listener, (struct sockaddr *)&address, size), 0);
    ck_assert_int_eq(listen(tap->listener, SOMAXCONN), 0);
    ck_assert_int_eq(getsockname(tap->listener, (struct sockaddr *)&address, &size), 0);
    tap->port = ntohs(address.sin_port);
    tap->thread = g_thread_new("wiretap", serve, tap);
    return tap;
}

void wiretap_stop(struct wiretap *tap)
{
    shutdown(tap->listener, SHUT_RDWR);
    g_thread_join(tap->thread);
    close(tap->listener);
}
