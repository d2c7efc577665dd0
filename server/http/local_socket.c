#include "server/http/local_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static char *socket_path(const char *database)
{
    g_autofree char *resolved = realpath(database, NULL);

    return g_strconcat(resolved ? resolved : database, "-socket", NULL);
}

static void close_keeping_errno(int descriptor)
{
    int cause = errno;

    if (descriptor >= 0)
        close(descriptor);
    errno = cause;
}

struct sockaddr_un local_socket_address(int descriptor, const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d%s%s", descriptor,
             name ? "/" : "", name ? name : "");
    return address;
}

/* Nobody can connect before listen(), so the mode is narrowed in time. */
static bool bind_privately(int listener, int directory, const char *path)
{
    g_autofree char *name = g_strdup_printf(".fieldprof-%08x", g_random_int());
    struct sockaddr_un address = local_socket_address(directory, name);

    if (bind(listener, (struct sockaddr *)&address, sizeof address) != 0)
        return false;
    if (fchmodat(directory, name, S_IRUSR | S_IWUSR, 0) == 0 && listen(listener, SOMAXCONN) == 0 &&
        renameat(directory, name, AT_FDCWD, path) == 0)
        return true;

    int cause = errno;

    unlinkat(directory, name, 0);
    errno = cause;
    return false;
}

int local_socket_listen(const char *database, GError **error)
{
    g_autofree char *path = socket_path(database);
    g_autofree char *folder = g_path_get_dirname(path);
    int directory = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool bound = directory >= 0 && listener >= 0 && bind_privately(listener, directory, path);

    close_keeping_errno(directory);
    if (bound)
        return listener;
    set_error(error, ERROR_INTERNAL, "cannot make %s: %s", path, g_strerror(errno));
    close_keeping_errno(listener);
    return -1;
}

void local_socket_remove(const char *database)
{
    g_autofree char *path = socket_path(database);

    unlink(path);
}

/* In a shared folder such as /tmp, anyone could have put a socket there. */
static bool is_trusted(int file, const char *database)
{
    struct stat socket_status;
    struct stat database_status;

    errno = ENOTSOCK;
    return fstat(file, &socket_status) == 0 && stat(database, &database_status) == 0 &&
           S_ISSOCK(socket_status.st_mode) &&
           (socket_status.st_uid == database_status.st_uid || socket_status.st_uid == geteuid() ||
            socket_status.st_uid == 0);
}

static bool is_listening(int file)
{
    struct sockaddr_un address = local_socket_address(file, NULL);
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool connected = probe >= 0 && connect(probe, (struct sockaddr *)&address, sizeof address) == 0;

    close_keeping_errno(probe);
    return connected;
}

int local_socket_find(const char *database)
{
    g_autofree char *path = socket_path(database);
    int file = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);

    if (file >= 0 && is_trusted(file, database) && is_listening(file))
        return file;
    close_keeping_errno(file);
    return -1;
}
