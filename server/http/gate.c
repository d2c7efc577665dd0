#include "server/http/gate.h"

#include "server/http/address.h"

#include <string.h>

#define UNPACKED_PER_BODY_BYTE 8
#define ADD_A_TOKEN "; to change that, run `fieldprof token add`"

static enum MHD_Result note_forwarding(void *forwarded, enum MHD_ValueKind kind, const char *name,
                                       const char *value)
{
    static const char *const starts[] = {
        "Forwarded",   "X-Forwarded-",   "X-Original-",      "X-Real-IP",
        "X-Client-IP", "True-Client-IP", "CF-Connecting-IP", "Via",
    };

    (void)kind;
    (void)value;
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++)
        *(bool *)forwarded |= g_ascii_strncasecmp(name, starts[i], strlen(starts[i])) == 0;
    return MHD_YES;
}

bool gate_was_forwarded(const struct exchange *exchange)
{
    bool forwarded = false;

    MHD_get_connection_values(exchange->connection, MHD_HEADER_KIND, note_forwarding, &forwarded);
    return forwarded;
}

/* Any port will do: a tunnel's differs from ours. */
static bool names_this_machine(const char *host_header)
{
    bool bracketed = *host_header == '[';
    const char *start = host_header + bracketed;
    size_t length = strcspn(start, bracketed ? "]" : ":");
    const char *port = start + length + (bracketed && start[length]);
    g_autofree char *host = g_strndup(start, length);

    return host_is_loopback(host) &&
           (!*port || (*port == ':' && strspn(port + 1, "0123456789") == strlen(port + 1)));
}

static bool is_own_origin(const char *origin, const char *host)
{
    const char *separator = strstr(origin, "://");

    return host && separator && g_ascii_strcasecmp(separator + strlen("://"), host) == 0;
}

static bool needs_no_token(const struct exchange *exchange)
{
    return exchange->peer->sa_family == AF_UNIX || keyring_is_empty(exchange->server->keyring);
}

bool gate_check_origin(const struct exchange *exchange, GError **error)
{
    if (!needs_no_token(exchange))
        return true;

    const char *host = exchange_header(exchange, MHD_HTTP_HEADER_HOST);
    const char *origin = exchange_header(exchange, MHD_HTTP_HEADER_ORIGIN);

    if (!address_is_loopback(exchange->peer))
        return refuse(
            error, ERROR_FORBIDDEN,
            "this collector has no tokens, so it serves its own machine only" ADD_A_TOKEN);
    if (gate_was_forwarded(exchange))
        return refuse(
            error, ERROR_FORBIDDEN,
            "this collector has no tokens, so it refuses what a proxy forwarded" ADD_A_TOKEN);
    if (host && !names_this_machine(host))
        return refuse(error, ERROR_FORBIDDEN,
                      "this collector has no tokens, so it refuses the Host %.100s" ADD_A_TOKEN,
                      host);
    if (origin && !is_own_origin(origin, host))
        return refuse(error, ERROR_FORBIDDEN,
                      "this collector has no tokens, so it refuses the Origin %.100s" ADD_A_TOKEN,
                      origin);
    return true;
}

/* An image or a script on a foreign page sends no Origin, but a browser does say this. */
static bool check_fetch_site(const struct exchange *exchange, GError **error)
{
    const char *site = exchange_header(exchange, "Sec-Fetch-Site");

    if (site && g_str_has_suffix(site, "-site"))
        return refuse(error, ERROR_FORBIDDEN,
                      "this collector has no tokens, so it refuses other sites' pages" ADD_A_TOKEN);
    return true;
}

/* What follows the scheme in an Authorization header, or NULL if it has another. */
static const char *credentials(const char *header, const char *scheme)
{
    size_t length = strlen(scheme);

    if (g_ascii_strncasecmp(header, scheme, length) != 0 || header[length] != ' ')
        return NULL;
    return header + length + strspn(header + length, " ");
}

/* The password, or else the user name. The caller frees it. */
static char *basic_secret(const char *encoded)
{
    gsize size = 0;
    g_autofree guchar *decoded = g_base64_decode(encoded, &size);
    g_autofree char *pair = g_strndup((char *)decoded, size);
    const char *colon = strchrnul(pair, ':');

    return colon[0] && colon[1] ? g_strdup(colon + 1) : g_strndup(pair, colon - pair);
}

static bool identify(struct exchange *exchange, GError **error)
{
    const char *header = exchange_header(exchange, MHD_HTTP_HEADER_AUTHORIZATION);
    const char *bearer = header ? credentials(header, "Bearer") : NULL;
    const char *basic = header ? credentials(header, "Basic") : NULL;

    if (!bearer && !basic)
        return refuse(error, ERROR_UNAUTHORIZED, "this collector needs a token");

    g_autofree char *secret = bearer ? g_strdup(bearer) : basic_secret(basic);
    const struct token *token = keyring_find(exchange->server->keyring, g_strchomp(secret));

    if (!token)
        return refuse(error, ERROR_UNAUTHORIZED, "the token is unknown or was revoked");

    unsigned roles = token->role == ROLE_ADMIN ? ROLE_ALL : token->role;

    exchange->token = token;
    exchange->request.caller = (struct caller){
        /* A browser repeats Basic credentials for any page that asks, so they only upload. */
        .roles = bearer ? roles : roles & ROLE_UPLOAD,
        .key = token->id,
        .product = *token->product ? token->product : NULL,
        .series_quota = token->series_quota,
        .max_unpacked_bytes =
            MIN(token->max_body, exchange->server->options.max_body) * UNPACKED_PER_BODY_BYTE,
    };
    return true;
}

bool gate_authorize(struct exchange *exchange, enum role roles, GError **error)
{
    if (needs_no_token(exchange)) {
        exchange->request.caller.roles = ROLE_ALL;
        return check_fetch_site(exchange, error);
    }
    if (!identify(exchange, error))
        return false;
    if (exchange->request.caller.roles & roles)
        return true;
    if (exchange->token->role & (roles | ROLE_ADMIN))
        return refuse(error, ERROR_FORBIDDEN, "Basic authentication only uploads; use Bearer");
    return refuse(error, ERROR_FORBIDDEN, "this needs a token of the role %s, not %s",
                  role_name(roles), role_name(exchange->token->role));
}
