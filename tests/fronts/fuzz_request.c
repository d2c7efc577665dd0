/* A GET request's path, parameters and headers. The input's first line is the target, and the rest
 * are headers. It goes to two servers in this process: one with no tokens, and one with a token. */
#include "server/api/token.h"
#include "server/api/upload.h"
#include "server/http/address.h"
#include "server/http/server.h"
#include "tests/support/fuzz_store.h"

#include <microhttpd.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#define SECRET "secret"
#define VERSIONS 2
#define PROFILES 8

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct front {
    struct server *server;
    struct sockaddr_in address;
};

static void add_profiles(struct store *store)
{
    static const char folded[] = "main;parse;lex 5\nmain;parse 2\nmain;draw<int> 3\n";
    g_autoptr(GBytes) bytes = g_bytes_new_static(folded, strlen(folded));

    for (int i = 0; i < PROFILES; i++) {
        g_autoptr(Import) import = import_read(bytes, NULL, 0, NULL);
        struct profile *profile = import->profiles->pdata[0];
        char number[] = {(char)('0' + i), '\0'};

        profile->id = profile_id_from_text(number);
        labels_set(&profile->labels, "product", "app");
        labels_set(&profile->labels, "version", i % VERSIONS ? "1" : "2");
        json_decref(upload_store(store, import, &(struct caller){0}, NULL));
    }
}

static void add_token(struct store *store)
{
    g_autofree char *hash = token_hash(SECRET);

    token_save(store, &(struct token){"id", hash, "", "", ROLE_ADMIN}, NULL);
}

/* A server that never ticks keeps the tokens that it started with. */
static void start_front(struct front *front, struct store *store)
{
    struct server_options options = {
        .store = store,
        .database = store_path(store),
        .listener = listen_on("127.0.0.1:0", NULL),
        .connections = 16,
        .queries = 1,
        .timeout_us = 60 * G_TIME_SPAN_SECOND,
    };
    socklen_t size = sizeof front->address;

    getsockname(options.listener, (struct sockaddr *)&front->address, &size);
    front->server = server_start(&options, NULL);
    g_assert(front->server);
}

static void exchange(const struct front *front, const GString *request)
{
    /* Leaves no port waiting. */
    static const struct linger reset = {.l_onoff = 1};
    int connection = socket(AF_INET, SOCK_STREAM, 0);
    g_autoptr(GString) reply = g_string_new(NULL);
    char piece[BUFSIZ];

    setsockopt(connection, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    if (connect(connection, (const struct sockaddr *)&front->address, sizeof front->address) == 0 &&
        write(connection, request->str, request->len) > 0) {
        for (ssize_t size = 0; (size = read(connection, piece, sizeof piece)) > 0;)
            g_string_append_len(reply, piece, size);
    }
    close(connection);
    if (g_str_has_prefix(reply->str, "HTTP/1.1 500"))
        g_error("%s", reply->str);
}

/* The server would wait for the body. */
static bool announces_body(const char *header)
{
    return strcasestr(header, "Content-Length") || strcasestr(header, "Transfer-Encoding");
}

/* SQL runs in a new copy of the program, which here would be the fuzzer. */
static bool asks_for_sql(const char *target)
{
    g_autofree char *plain = g_strdup(target);

    MHD_http_unescape(plain);
    return strstr(plain, "sql/");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct front open_front;
    static struct front closed_front;
    g_autofree char *text = g_strndup((const char *)data, size);
    g_auto(GStrv) lines = g_strsplit_set(text ?: "", "\r\n", 0);
    g_autoptr(GString) request = g_string_new(NULL);

    if (!open_front.server) {
        struct store *store = fuzz_store_open();

        signal(SIGPIPE, SIG_IGN);
        add_profiles(store);
        start_front(&open_front, store);
        add_token(store);
        start_front(&closed_front, store);
    }
    if (!lines[0] || asks_for_sql(lines[0]))
        return 0;
    g_string_printf(request, "GET /%s HTTP/1.0\r\nConnection: close\r\n", lines[0]);
    for (char **line = lines + 1; *line; line++)
        if (g_ascii_isalpha(**line) && !announces_body(*line))
            g_string_append_printf(request, "%s\r\n", *line);
    g_string_append(request, "\r\n");
    exchange(&open_front, request);
    exchange(&closed_front, request);
    return 0;
}
