#include "client/delivery/transport.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/base/array.h"
#include "client/delivery/advice.h"
#include "config.h"

#define COMPRESSION_LEVEL 3
#define REPLY_BODY_LIMIT 16384
#define CONNECT_TIMEOUT_S 20L
#define STALL_TIMEOUT_S 60L
#define STALL_BYTES_PER_S 100L
#define TOTAL_TIMEOUT_S 900L
#define RESOLVE_ENTRY_SIZE 1024
#define DEFAULT_PROXY_PORT "1080"

struct transport {
    const struct libraries *libraries;
    const struct settings *settings;
    bool (*wanted)(void);
    CURL *curl;
    struct curl_slist *headers;
    struct curl_slist *addresses;
    bool has_ipv6_literal;
    size_t body_size;
    char body[REPLY_BODY_LIMIT];
};

/* The parts of a URL that say where to connect. libcurl owns the text. */
struct address {
    char *scheme;
    char *host;
    char *port;
};

#define SET(transport, option, value)                                                              \
    ((transport)->libraries->curl_easy_setopt((transport)->curl, option, value) == CURLE_OK)

static size_t keep_body(char *bytes, size_t one, size_t size, void *context)
{
    struct transport *transport = context;

    (void)one;
    if (size > sizeof transport->body - transport->body_size)
        return 0;
    memcpy(transport->body + transport->body_size, bytes, size);
    transport->body_size += size;
    return size;
}

static int check_progress(void *context, curl_off_t to_receive, curl_off_t received,
                          curl_off_t to_send, curl_off_t sent)
{
    const struct transport *transport = context;

    (void)to_receive, (void)received, (void)to_send, (void)sent;
    return !transport->wanted();
}

/* libcurl would look a name up on a new thread, which libraries.h forbids, so it is told the
 * addresses beforehand. It can't be told an IPv6 literal's, but starts no thread for one. */
static int forbid_look_up(void *resolver, void *reserved, void *context)
{
    const struct transport *transport = context;

    (void)resolver, (void)reserved;
    return !transport->has_ipv6_literal;
}

static bool append(const struct transport *transport, struct curl_slist **list, const char *text)
{
    struct curl_slist *longer = transport->libraries->curl_slist_append(*list, text);

    if (longer)
        *list = longer;
    return longer != NULL;
}

static struct address address_parse(const struct libraries *libraries, const char *text,
                                    unsigned port_flags)
{
    struct address address = {0};
    CURLU *url = libraries->curl_url();

    if (url &&
        libraries->curl_url_set(url, CURLUPART_URL, text,
                                CURLU_GUESS_SCHEME | CURLU_NON_SUPPORT_SCHEME) == CURLUE_OK) {
        libraries->curl_url_get(url, CURLUPART_SCHEME, &address.scheme, 0);
        libraries->curl_url_get(url, CURLUPART_HOST, &address.host, 0);
        libraries->curl_url_get(url, CURLUPART_PORT, &address.port, port_flags);
    }
    libraries->curl_url_cleanup(url);
    return address;
}

static void address_free(const struct libraries *libraries, struct address *address)
{
    libraries->curl_free(address->scheme);
    libraries->curl_free(address->host);
    libraries->curl_free(address->port);
}

/* Returns whether libcurl can now reach `host` without a look-up of its own. */
static bool look_up(struct transport *transport, const char *host, const char *port)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    struct addrinfo *found;
    char entry[RESOLVE_ENTRY_SIZE];
    char separator = ':';

    if (host[0] == '[')
        return true;
    if (transport->libraries->getaddrinfo(host, NULL, &hints, &found) != 0)
        return false;

    size_t length = snprintf(entry, sizeof entry, "%s:%s", host, port);

    for (const struct addrinfo *each = found;
         each && length + sizeof ",[]" + INET6_ADDRSTRLEN < sizeof entry; each = each->ai_next) {
        const struct sockaddr_in *four = (const struct sockaddr_in *)each->ai_addr;
        const struct sockaddr_in6 *six = (const struct sockaddr_in6 *)each->ai_addr;
        bool is_six = each->ai_family == AF_INET6;
        char text[INET6_ADDRSTRLEN];

        inet_ntop(each->ai_family, is_six ? (const void *)&six->sin6_addr : &four->sin_addr, text,
                  sizeof text);
        length += snprintf(entry + length, sizeof entry - length, is_six ? "%c[%s]" : "%c%s",
                           separator, text);
        separator = ',';
    }
    transport->libraries->freeaddrinfo(found);
    return append(transport, &transport->addresses, entry);
}

static bool is_loopback(const char *host)
{
    struct in_addr address;

    return strcmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0 ||
           (inet_pton(AF_INET, host, &address) == 1 &&
            ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

/* The variables that curl(1) reads, in its order. libcurl applies no_proxy itself. */
static const char *choose_proxy(const struct settings *settings, const struct address *collector)
{
    static const char *const for_https[] = {"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY",
                                            NULL};
    static const char *const for_http[] = {"http_proxy", "all_proxy", "ALL_PROXY", NULL};
    const char *const *name = strcmp(collector->scheme, "https") == 0 ? for_https : for_http;
    const char *proxy = NULL;

    for (; *name && !proxy && !is_loopback(collector->host); name++)
        proxy = settings_variable(settings, *name);
    return proxy;
}

static bool look_up_proxy(struct transport *transport, const char *text, bool *is_ipv6_literal)
{
    bool secure = strncmp(text, "https:", strlen("https:")) == 0;
    struct address proxy =
        address_parse(transport->libraries, text, secure ? CURLU_DEFAULT_PORT : 0);
    bool known =
        proxy.host && look_up(transport, proxy.host, proxy.port ? proxy.port : DEFAULT_PROXY_PORT);

    *is_ipv6_literal |= known && proxy.host[0] == '[';
    address_free(transport->libraries, &proxy);
    return known;
}

static bool set_route(struct transport *transport, const struct settings *settings)
{
    struct address collector =
        address_parse(transport->libraries, settings->endpoint, CURLU_DEFAULT_PORT);
    bool set = collector.scheme && collector.host && collector.port;

    if (set) {
        const char *proxy = choose_proxy(settings, &collector);
        bool is_ipv6_literal = collector.host[0] == '[';
        bool all_known = look_up(transport, collector.host, collector.port);

        if (proxy && !look_up_proxy(transport, proxy, &is_ipv6_literal))
            all_known = false;
        transport->has_ipv6_literal = is_ipv6_literal && all_known;
        set = SET(transport, CURLOPT_PROXY, proxy ? proxy : "") &&
              SET(transport, CURLOPT_RESOLVE, transport->addresses) &&
              SET(transport, CURLOPT_RESOLVER_START_FUNCTION, forbid_look_up) &&
              SET(transport, CURLOPT_RESOLVER_START_DATA, transport);
    }
    address_free(transport->libraries, &collector);
    return set;
}

static bool set_trust(struct transport *transport, const struct settings *settings)
{
    const char *file =
        settings->ca_file ? settings->ca_file : settings_variable(settings, "SSL_CERT_FILE");
    const char *folder = settings->ca_file ? NULL : settings_variable(settings, "SSL_CERT_DIR");

    /* A host that names its authorities trusts no others. */
    if (settings->ca_file || folder)
        (void)SET(transport, CURLOPT_CAPATH, folder);
    return (!file || SET(transport, CURLOPT_CAINFO, file)) &&
           SET(transport, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
}

static bool set_headers(struct transport *transport, const char *key)
{
    return append(transport, &transport->headers, "Content-Type: application/octet-stream") &&
           SET(transport, CURLOPT_HTTPHEADER, transport->headers) &&
           SET(transport, CURLOPT_USERAGENT, "fieldprof/" PACKAGE_VERSION) &&
           (!key || (SET(transport, CURLOPT_HTTPAUTH, CURLAUTH_BEARER) &&
                     SET(transport, CURLOPT_XOAUTH2_BEARER, key)));
}

static bool set_conduct(struct transport *transport)
{
    return SET(transport, CURLOPT_NOSIGNAL, 1L) &&
           SET(transport, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_S) &&
           SET(transport, CURLOPT_LOW_SPEED_TIME, STALL_TIMEOUT_S) &&
           SET(transport, CURLOPT_LOW_SPEED_LIMIT, STALL_BYTES_PER_S) &&
           SET(transport, CURLOPT_TIMEOUT, TOTAL_TIMEOUT_S) &&
           SET(transport, CURLOPT_WRITEFUNCTION, keep_body) &&
           SET(transport, CURLOPT_WRITEDATA, transport) &&
           SET(transport, CURLOPT_XFERINFOFUNCTION, check_progress) &&
           SET(transport, CURLOPT_XFERINFODATA, transport) &&
           SET(transport, CURLOPT_NOPROGRESS, 0L);
}

struct transport *transport_open(const struct settings *settings, bool (*wanted)(void),
                                 char why[REPLY_WHY_SIZE])
{
    const struct libraries *libraries = libraries_enter(settings->variables, why, REPLY_WHY_SIZE);

    if (!libraries)
        return NULL;

    struct transport *transport = calloc(1, sizeof *transport);

    if (!transport) {
        snprintf(why, REPLY_WHY_SIZE, "out of memory");
        libraries_leave();
        return NULL;
    }
    transport->libraries = libraries;
    transport->settings = settings;
    transport->wanted = wanted;
    transport->curl = libraries->curl_easy_init();
    if (transport->curl && set_route(transport, settings) && set_trust(transport, settings) &&
        set_headers(transport, settings->key) && set_conduct(transport))
        return transport;
    snprintf(why, REPLY_WHY_SIZE, "the collector's URL is not valid");
    transport_close(transport);
    return NULL;
}

/* An upload with no profile asks only for the limits, so it has to say whose. */
static bool set_url(struct transport *transport, size_t profiles)
{
    const struct settings *settings = transport->settings;

    if (profiles)
        return SET(transport, CURLOPT_URL, settings->endpoint);

    char *product = transport->libraries->curl_easy_escape(transport->curl, settings->product, 0);
    char *url = NULL;
    bool made = product && asprintf(&url, "%s?product=%s", settings->endpoint, product) >= 0;
    bool set = made && SET(transport, CURLOPT_URL, url);

    if (made)
        free(url);
    transport->libraries->curl_free(product);
    return set;
}

static struct reply exchange(struct transport *transport, const void *body, size_t size,
                             size_t profiles)
{
    const struct libraries *libraries = transport->libraries;
    struct reply reply = {.verdict = VERDICT_LATER};
    CURLcode code = CURLE_OUT_OF_MEMORY;
    curl_off_t retry_after_s = 0;
    long status = 0;

    transport->body_size = 0;
    if (set_url(transport, profiles) &&
        SET(transport, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size) &&
        SET(transport, CURLOPT_POSTFIELDS, body))
        code = libraries->curl_easy_perform(transport->curl);
    libraries->curl_easy_getinfo(transport->curl, CURLINFO_RESPONSE_CODE, &status);
    libraries->curl_easy_getinfo(transport->curl, CURLINFO_RETRY_AFTER, &retry_after_s);

    /* A write error is a body too long to be the collector's. Its status still counts. */
    if (code == CURLE_OK || code == CURLE_WRITE_ERROR)
        reply = reply_judge(libraries, status, transport->body,
                            code == CURLE_OK ? transport->body_size : 0, profiles);
    else
        snprintf(reply.why, sizeof reply.why, "%s", libraries->curl_easy_strerror(code));
    if (retry_after_s > (curl_off_t)(ADVICE_LIFETIME_NS / SECOND))
        reply.retry_after_ns = ADVICE_LIFETIME_NS;
    else if (retry_after_s > 0)
        reply.retry_after_ns = retry_after_s * SECOND;
    return reply;
}

struct reply transport_post(struct transport *transport, const void *upload, size_t size,
                            size_t profiles)
{
    struct reply reply = {.verdict = VERDICT_LATER, .why = "out of memory"};
    size_t capacity = transport->libraries->ZSTD_compressBound(size);
    void *body = pages_map(capacity);

    if (body) {
        /* Error codes are the very largest sizes. */
        size_t body_size =
            transport->libraries->ZSTD_compress(body, capacity, upload, size, COMPRESSION_LEVEL);

        if (body_size <= capacity)
            reply = exchange(transport, body, body_size, profiles);
    }
    pages_unmap(body, capacity);
    return reply;
}

void transport_close(struct transport *transport)
{
    if (!transport)
        return;
    transport->libraries->curl_easy_cleanup(transport->curl);
    transport->libraries->curl_slist_free_all(transport->headers);
    transport->libraries->curl_slist_free_all(transport->addresses);
    free(transport);
    libraries_leave();
}
