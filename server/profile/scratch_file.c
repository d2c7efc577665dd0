#include "server/profile/scratch_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

bool write_all(int file, const void *data, size_t size)
{
    ssize_t written = 0;

    for (size_t done = 0; written >= 0 && done < size; done += written)
        written = TEMP_FAILURE_RETRY(write(file, (const char *)data + done, size - done));
    return written >= 0;
}

static int create_nameless(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, ".fieldprof-XXXXXX", NULL);
    int file = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);

    if (file >= 0)
        unlink(path);
    return file;
}

int scratch_file(const char *folder, const void *data, size_t size, GError **error)
{
    int file = folder ? create_nameless(folder) : memfd_create("scratch", MFD_CLOEXEC);

    if (file >= 0 && write_all(file, data, size))
        return file;
    set_error(error, ERROR_UNAVAILABLE, "cannot hold the file %s: %s",
              folder ? "on disk" : "in memory", g_strerror(errno));
    if (file >= 0)
        close(file);
    return -1;
}
