#include "server/cli/turn.h"

#include "server/cli/output.h"
#include "server/http/local_socket.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#define RETRY_US (25 * G_TIME_SPAN_MILLISECOND)
#define SILENT_WAIT_US (2 * G_TIME_SPAN_SECOND)
#define LONGEST_WAIT_US (10 * G_TIME_SPAN_MINUTE)

static bool try_database(const struct store_options *options, struct store **store,
                         int *socket_file, GError **error)
{
    *store = NULL;
    *socket_file = local_socket_find(options->path);
    if (*socket_file >= 0)
        return true;

    bool shut_out = errno == EACCES;

    if (options->read_only && access(options->path, F_OK) != 0 && errno == ENOENT)
        return refuse(error, ERROR_NOT_FOUND,
                      "there is no database %s; name one with --db or a collector with --url, or "
                      "make one with `fieldprof run` or `fieldprof import`",
                      options->path);
    *store = store_open(options, error);
    if (shut_out && g_error_matches(*error, FIELDPROF_ERROR, ERROR_UNAVAILABLE)) {
        g_clear_error(error);
        return refuse(error, ERROR_FORBIDDEN,
                      "another user's collector holds %s; run this as that user, or use --url",
                      options->path);
    }
    return *store;
}

/* A collector has blocked the signals that stop it, and must still heed them here. */
static bool pause_unless_stopped(void)
{
    sigset_t pending;

    g_usleep(RETRY_US);
    sigpending(&pending);
    return !sigismember(&pending, SIGTERM) && !sigismember(&pending, SIGINT);
}

bool reach_database(const struct store_options *options, struct store **store, int *socket_file,
                    GError **error)
{
    int64_t start_us = g_get_monotonic_time();
    bool told = false;

    for (;;) {
        g_autoptr(GError) cause = NULL;

        if (try_database(options, store, socket_file, &cause))
            return true;

        int64_t waited_us = g_get_monotonic_time() - start_us;

        if (options->read_only || waited_us > LONGEST_WAIT_US ||
            !g_error_matches(cause, FIELDPROF_ERROR, ERROR_UNAVAILABLE)) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return false;
        }
        if (!told && waited_us > SILENT_WAIT_US) {
            print_notice("waiting: %s", cause->message);
            told = true;
        }
        if (!pause_unless_stopped())
            return refuse(error, ERROR_UNAVAILABLE, "stopped while waiting for %s", options->path);
    }
}
