#include "client/profile/perf_map.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/base/clock.h"
#include "client/own_thread.h"
#include "client/profile/generated_code.h"

/* File times come from a clock that lags by up to a tick. */
#define FILE_TIME_LAG (10 * MILLISECOND)

#define LONGEST_LINE 16384

static struct {
    pid_t process;
    int file;
    off_t offset;
    off_t followed_offset;
    bool is_in_long_line;
    bool is_needed;
    uint64_t read_ns;
    uint64_t process_start_unix_ns;
} map;

void perf_map_set_process_start(uint64_t time_ns)
{
    map.process_start_unix_ns = clock_ns(CLOCK_REALTIME) - (now_ns() - time_ns);
}

void perf_map_open(void)
{
    if (map.process != getpid()) {
        memset(&map, 0, sizeof map);
        perf_map_set_process_start(now_ns());
    }
    map.process = getpid();
    map.file = -1;
}

/* Anyone may write in /tmp, and whatever is read here may be uploaded. */
static bool is_our_own(const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_uid == geteuid() && status->st_nlink == 1 &&
           timespec_ns(status->st_mtim) + FILE_TIME_LAG >= map.process_start_unix_ns;
}

static void open_map(void)
{
    char path[32];
    struct stat status;

    snprintf(path, sizeof path, "/tmp/perf-%d.map", map.process);

    int file = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

    if (file >= 0 && fstat(file, &status) == 0 && is_our_own(&status))
        map.file = own_thread_park_descriptor(file);
    else if (file >= 0)
        close(file);
}

/* The line ends in a NUL. */
static void add_line(const char *line, const char *end, uint64_t time_ns)
{
    struct code code = {.earliest_ns = map.read_ns, .latest_ns = time_ns};
    char *rest;

    code.start = strtoull(line, &rest, 16);
    code.size = strtoull(rest, &rest, 16);
    if (!isblank((unsigned char)*rest))
        return;
    rest += strspn(rest, " \t");
    while (end > rest && isspace((unsigned char)end[-1]))
        end--;
    generated_code_add(code, rest, end - rest);
}

/* Returns how many bytes it is done with. A last line without its end is still being written. */
static size_t add_lines(char *text, size_t size)
{
    uint64_t time_ns = now_ns();
    char *line = text;

    for (char *end; (end = memchr(line, '\n', text + size - line)); line = end + 1) {
        *end = '\0';
        if (!map.is_in_long_line)
            add_line(line, end, time_ns);
        map.is_in_long_line = false;
    }
    if (line > text || size < LONGEST_LINE)
        return line - text;
    map.is_in_long_line = true;
    return size;
}

static void read_new_lines(void)
{
    static char text[LONGEST_LINE];
    uint64_t time_ns = now_ns();
    struct stat status;

    if (map.file < 0)
        open_map();
    if (map.file >= 0 && fstat(map.file, &status) == 0) {
        if (status.st_size < map.offset)
            map.offset = 0;
        for (size_t done = 1; done && map.offset < status.st_size; map.offset += (off_t)done) {
            ssize_t size = pread(map.file, text, sizeof text, map.offset);

            done = size > 0 ? add_lines(text, size) : 0;
        }
    }
    map.read_ns = time_ns;
}

void perf_map_read_until(uint64_t time_ns)
{
    map.is_needed = true;
    if (time_ns != NEVER && time_ns >= map.read_ns)
        read_new_lines();
}

bool perf_map_follow(void)
{
    off_t before = map.followed_offset;

    if (map.is_needed)
        read_new_lines();
    map.followed_offset = map.offset;
    return map.offset != before;
}
