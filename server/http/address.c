#include "server/http/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#define IPV4_IN_IPV6 12 /* where a mapped address starts */

static int listen_at(const struct addrinfo *address)
{
    static const int on = 1;
    static const int off = 0;
    int listener = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (listener < 0)
        return -errno;
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (address->ai_family == AF_INET6)
        setsockopt(listener, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
    if (bind(listener, address->ai_addr, address->ai_addrlen) == 0 &&
        listen(listener, SOMAXCONN) == 0)
        return listener;

    int cause = errno;

    close(listener);
    return -cause;
}

/* The caller frees the result. */
static char *host_before(const char *text, const char *colon)
{
    if (!colon)
        return g_strdup("127.0.0.1");
    if (colon == text)
        return g_strdup("0.0.0.0");
    if (text[0] == '[' && colon[-1] == ']')
        return g_strndup(text + 1, colon - text - 2);
    return g_strndup(text, colon - text);
}

int listen_on(const char *text, GError **error)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    const char *colon = strrchr(text, ':');
    const char *port = colon ? colon + 1 : text;
    g_autofree char *host = host_before(text, colon);
    struct addrinfo *found = NULL;

    if (!g_ascii_string_to_unsigned(port, 10, 0, G_MAXUINT16, NULL, NULL) || strchr(host, '/')) {
        set_error(error, ERROR_BAD_INPUT,
                  "an address to listen on is like " DEFAULT_LISTEN_ADDRESS ", not \"%s\"", text);
        return -1;
    }

    int failure = getaddrinfo(host, port, &hints, &found);

    if (failure) {
        set_error(error, ERROR_BAD_INPUT, "cannot listen on %s: %s", text, gai_strerror(failure));
        return -1;
    }

    int listener = listen_at(found);

    freeaddrinfo(found);
    if (listener < 0)
        set_error(error, ERROR_UNAVAILABLE, "cannot listen on %s: %s", text, g_strerror(-listener));
    return MAX(listener, -1);
}

char *address_text(const struct sockaddr *address)
{
    bool is_ipv6 = address->sa_family == AF_INET6;
    socklen_t size = is_ipv6 ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in);
    char host[NI_MAXHOST];
    char port[NI_MAXSERV];

    if (address->sa_family == AF_UNIX || getnameinfo(address, size, host, sizeof host, port,
                                                     sizeof port, NI_NUMERICHOST | NI_NUMERICSERV))
        return g_strdup("local");
    return is_ipv6 ? g_strdup_printf("[%s]:%s", host, port) : g_strdup_printf("%s:%s", host, port);
}

static bool ipv4_is_loopback(const void *address)
{
    return *(const uint8_t *)address == IN_LOOPBACKNET;
}

static bool ipv6_is_loopback(const struct in6_addr *address)
{
    return IN6_IS_ADDR_LOOPBACK(address) ||
           (IN6_IS_ADDR_V4MAPPED(address) && ipv4_is_loopback(&address->s6_addr[IPV4_IN_IPV6]));
}

bool address_is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET)
        return ipv4_is_loopback(&((const struct sockaddr_in *)address)->sin_addr);
    if (address->sa_family == AF_INET6)
        return ipv6_is_loopback(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return address->sa_family == AF_UNIX;
}

bool host_is_loopback(const char *host)
{
    struct in6_addr address;

    if (inet_pton(AF_INET, host, &address) == 1)
        return ipv4_is_loopback(&address);
    if (inet_pton(AF_INET6, host, &address) == 1)
        return ipv6_is_loopback(&address);
    return g_ascii_strcasecmp(host, "localhost") == 0;
}
