#include "client/delivery/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define FOLDER_MODE 0700
#define FILE_MODE 0600
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW)
#define LISTING_BUFFER_SIZE 4096

static int or_errno(int result)
{
    return result < 0 ? -errno : result;
}

static void make_with_parents(char *path)
{
    char *slash = strrchr(path, '/');

    if (mkdir(path, FOLDER_MODE) == 0 || errno != ENOENT || !slash || slash == path)
        return;
    *slash = '\0';
    make_with_parents(path);
    *slash = '/';
    mkdir(path, FOLDER_MODE);
}

static int product_path(const struct settings *settings, char path[PATH_MAX])
{
    if (!settings->spool_root)
        return -ENOENT;
    if (snprintf(path, PATH_MAX, "%s/%s", settings->spool_root, settings->product_folder) >=
        PATH_MAX)
        return -ENAMETOOLONG;
    return 0;
}

int folder_open_product(const struct settings *settings, bool create)
{
    char path[PATH_MAX];
    struct stat status;
    int error = product_path(settings, path);

    if (error)
        return error;

    int folder = or_errno(open(path, FOLDER_FLAGS));

    if (folder == -ENOENT && create) {
        make_with_parents(path);
        folder = or_errno(open(path, FOLDER_FLAGS));
    }
    if (folder >= 0 && (fstat(folder, &status) != 0 || status.st_uid != geteuid())) {
        close(folder);
        return -EACCES;
    }
    return folder;
}

int folder_open_inside(int parent, const char *name, bool create)
{
    int folder = or_errno(openat(parent, name, FOLDER_FLAGS));

    if (folder != -ENOENT || !create)
        return folder;
    mkdirat(parent, name, FOLDER_MODE);
    return or_errno(openat(parent, name, FOLDER_FLAGS));
}

int folder_open_collector(const struct settings *settings, bool create)
{
    int product = folder_open_product(settings, create);

    if (product < 0)
        return product;

    int folder = folder_open_inside(product, settings->collector_folder, create);

    close(product);
    return folder;
}

/* Not readdir(), which needs a second descriptor and 32 KB of a heap that may be exhausted. */
void folder_visit(int folder, void (*visit)(int folder, const char *name, void *context),
                  void *context)
{
    _Alignas(struct dirent64) char buffer[LISTING_BUFFER_SIZE];
    ssize_t size;

    lseek(folder, 0, SEEK_SET);
    while ((size = getdents64(folder, buffer, sizeof buffer)) > 0) {
        for (ssize_t at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(buffer + at);

            if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
                visit(folder, entry->d_name, context);
            at += entry->d_reclen;
        }
    }
}

int folder_write(int folder, const char *name, const struct iovec *parts, int count)
{
    struct rlimit limit;
    size_t size = 0;

    for (int i = 0; i < count; i++)
        size += parts[i].iov_len;
    /* Writing past this limit raises SIGXFSZ, which would kill the host. */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur)
        return -EFBIG;

    int file =
        openat(folder, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, FILE_MODE);

    if (file < 0)
        return -errno;

    bool written = writev(file, parts, count) == (ssize_t)size;

    if (close(file) == 0 && written)
        return 0;
    unlinkat(folder, name, 0);
    return -ENOSPC;
}

int folder_publish(int folder, const char *name, const void *bytes, size_t size, bool replace)
{
    struct iovec part = {(void *)bytes, size};
    char draft[NAME_MAX];

    snprintf(draft, sizeof draft, "%s.%d", name, gettid());

    int error = folder_write(folder, draft, &part, 1);

    if (error)
        return error;
    error = or_errno(replace ? renameat(folder, draft, folder, name)
                             : linkat(folder, draft, folder, name, 0));
    unlinkat(folder, draft, 0);
    return error;
}

int folder_read(int folder, const char *name, void *bytes, size_t size)
{
    char excess;
    struct iovec parts[] = {{bytes, size}, {&excess, 1}};
    int file = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

    if (file < 0)
        return -errno;

    ssize_t got = readv(file, parts, 2);

    close(file);
    return got == (ssize_t)size ? 0 : -EBADMSG;
}

static void erase_file(int folder, const char *name, void *context)
{
    (void)context;
    unlinkat(folder, name, 0);
}

static void erase_file_or_folder(int folder, const char *name, void *context)
{
    int inner = folder_open_inside(folder, name, false);

    if (inner >= 0) {
        folder_visit(inner, erase_file, context);
        close(inner);
    }
    unlinkat(folder, name, inner >= 0 ? AT_REMOVEDIR : 0);
}

void folder_erase_product(const struct settings *settings)
{
    char path[PATH_MAX];
    int folder = folder_open_product(settings, false);

    if (folder < 0)
        return;
    folder_visit(folder, erase_file_or_folder, NULL);
    close(folder);
    if (product_path(settings, path) == 0)
        rmdir(path);
}
