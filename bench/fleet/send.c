/* usage: send URL [CONNECTIONS] <UPLOADS
 * Posts what bench/fleet/make wrote, one upload a request, and prints "UPLOADS SECONDS". Fails
 * unless each gets 200. */
#include <curl/curl.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_CONNECTIONS 64

struct connection {
    CURL *request;
    GString *body;
    GString *reply;
};

static size_t keep_reply(char *data, size_t size, size_t count, void *reply)
{
    g_string_append_len(reply, data, (gssize)(size * count));
    return size * count;
}

/* Returns false at the end of the input. */
static bool start_next(CURLM *requests, struct connection *connection)
{
    uint32_t size = 0;

    if (fread(&size, sizeof size, 1, stdin) != 1)
        return false;
    if (fread(g_string_set_size(connection->body, size)->str, 1, size, stdin) != size)
        g_error("the last upload is cut short");
    g_string_truncate(connection->reply, 0);
    curl_easy_setopt(connection->request, CURLOPT_POSTFIELDSIZE, (long)size);
    curl_easy_setopt(connection->request, CURLOPT_POSTFIELDS, connection->body->str);
    curl_multi_add_handle(requests, connection->request);
    return true;
}

static struct connection *connection_new(const char *url, struct curl_slist *headers)
{
    struct connection *connection = g_new(struct connection, 1);

    *connection = (struct connection){curl_easy_init(), g_string_new(NULL), g_string_new(NULL)};
    curl_easy_setopt(connection->request, CURLOPT_URL, url);
    curl_easy_setopt(connection->request, CURLOPT_PROXY, "");
    curl_easy_setopt(connection->request, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(connection->request, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(connection->request, CURLOPT_PRIVATE, connection);
    curl_easy_setopt(connection->request, CURLOPT_WRITEFUNCTION, keep_reply);
    curl_easy_setopt(connection->request, CURLOPT_WRITEDATA, connection->reply);
    return connection;
}

static struct connection *finish(CURLM *requests, CURL *request)
{
    struct connection *connection = NULL;
    long status = 0;

    curl_easy_getinfo(request, CURLINFO_PRIVATE, &connection);
    curl_easy_getinfo(request, CURLINFO_RESPONSE_CODE, &status);
    if (status != 200)
        g_error("an upload got status %ld: %s", status, connection->reply->str);
    curl_multi_remove_handle(requests, request);
    return connection;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("usage: send URL [CONNECTIONS] <UPLOADS\n", stderr);
        return 2;
    }

    CURLM *requests = curl_multi_init();
    struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/octet-stream");
    int64_t start_us = g_get_monotonic_time();
    long acknowledged = 0;
    int under_way = 0;
    int unused = 0;

    for (long left = argc > 2 ? strtol(argv[2], NULL, 10) : DEFAULT_CONNECTIONS; left > 0; left--)
        under_way += start_next(requests, connection_new(argv[1], headers));
    while (under_way > 0) {
        curl_multi_poll(requests, NULL, 0, 1000, NULL);
        curl_multi_perform(requests, &unused);
        for (CURLMsg *done; (done = curl_multi_info_read(requests, &unused)); acknowledged++)
            under_way -= !start_next(requests, finish(requests, done->easy_handle));
    }
    printf("%ld %.3f\n", acknowledged, (double)(g_get_monotonic_time() - start_us) / 1e6);
    return 0;
}
