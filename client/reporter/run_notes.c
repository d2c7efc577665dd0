#include "client/reporter/run_notes.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "client/profile/module_identity.h"
#include "client/unwind/modules.h"

#define FILE_MODE 0600
#define LONGEST_NAME 32

static char folder[PATH_MAX];
static bool is_noted[MOST_MODULES + 1];

struct path {
    char text[PATH_MAX + LONGEST_NAME];
};

void run_notes_start(const char *run_folder)
{
    snprintf(folder, sizeof folder, "%s", run_folder);
}

static bool write_file(const struct path *path, int flags, const void *bytes, size_t size)
{
    int file = open(path->text, O_WRONLY | O_CREAT | O_CLOEXEC | flags, FILE_MODE);
    bool succeeded = file >= 0 && write(file, bytes, size) == (ssize_t)size;

    if (file >= 0)
        close(file);
    return succeeded;
}

void run_notes_add_module(uint32_t number)
{
    char absolute[PATH_MAX];
    struct path list;

    if (is_noted[number] || !module_identity_locate(number, absolute))
        return;
    snprintf(list.text, sizeof list.text, "%s/modules", folder);
    is_noted[number] = write_file(&list, O_APPEND, absolute, strlen(absolute) + 1);
}

static void name_progress(struct path *path)
{
    snprintf(path->text, sizeof path->text, "%s/progress.%d", folder, getpid());
}

void run_notes_save_progress(void)
{
    struct moment now = moment_now();
    struct path path;

    name_progress(&path);
    write_file(&path, 0, &now, sizeof now);
}

bool run_notes_take_progress(struct moment *progress)
{
    struct path path;

    name_progress(&path);

    int file = open(path.text, O_RDONLY | O_CLOEXEC);

    if (file < 0)
        return false;

    bool succeeded = read(file, progress, sizeof *progress) == sizeof *progress;

    close(file);
    unlink(path.text);
    return succeeded;
}
