/* The libraries that an upload needs, loaded at the first one into a link namespace of their own.
 *
 * There they have their own copy of libc, and so of the environment and the heap. That keeps them
 * from racing the host's setenv(), from binding to an OpenSSL or zlib that the host exports (as
 * Node does), and from configuring the host's. Two rules follow: only one thread may use them, and
 * it must never end; and their libc must never start a thread, or it would take over the signal
 * that the host's libc uses for setuid(). */
#ifndef FIELDPROF_CLIENT_DELIVERY_LIBRARIES_H
#define FIELDPROF_CLIENT_DELIVERY_LIBRARIES_H

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <jansson.h>
#include <netdb.h>
#include <zstd.h>

#define LIBRARY_FUNCTIONS(FUNCTION)                                                                \
    FUNCTION(LIBRARY_C, getaddrinfo)                                                               \
    FUNCTION(LIBRARY_C, freeaddrinfo)                                                              \
    FUNCTION(LIBRARY_CURL, curl_global_init)                                                       \
    FUNCTION(LIBRARY_CURL, curl_free)                                                              \
    FUNCTION(LIBRARY_CURL, curl_easy_escape)                                                       \
    FUNCTION(LIBRARY_CURL, curl_easy_init)                                                         \
    FUNCTION(LIBRARY_CURL, curl_easy_setopt)                                                       \
    FUNCTION(LIBRARY_CURL, curl_easy_perform)                                                      \
    FUNCTION(LIBRARY_CURL, curl_easy_getinfo)                                                      \
    FUNCTION(LIBRARY_CURL, curl_easy_strerror)                                                     \
    FUNCTION(LIBRARY_CURL, curl_easy_cleanup)                                                      \
    FUNCTION(LIBRARY_CURL, curl_slist_append)                                                      \
    FUNCTION(LIBRARY_CURL, curl_slist_free_all)                                                    \
    FUNCTION(LIBRARY_CURL, curl_url)                                                               \
    FUNCTION(LIBRARY_CURL, curl_url_set)                                                           \
    FUNCTION(LIBRARY_CURL, curl_url_get)                                                           \
    FUNCTION(LIBRARY_CURL, curl_url_cleanup)                                                       \
    FUNCTION(LIBRARY_JANSSON, json_loadb)                                                          \
    FUNCTION(LIBRARY_JANSSON, json_unpack)                                                         \
    FUNCTION(LIBRARY_JANSSON, json_delete)                                                         \
    FUNCTION(LIBRARY_ZSTD, ZSTD_compressBound)                                                     \
    FUNCTION(LIBRARY_ZSTD, ZSTD_compress)

struct libraries {
#define DECLARE_POINTER(library, name) __typeof__(name) *(name);
    LIBRARY_FUNCTIONS(DECLARE_POINTER)
#undef DECLARE_POINTER
};

/* Loads the libraries if need be, and gives them `variables` as their environment until
 * libraries_leave(). On failure returns NULL, with the cause in `why`. */
const struct libraries *libraries_enter(char *const *variables, char *why, size_t why_size);

void libraries_leave(void);

#endif
