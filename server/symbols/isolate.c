#include "server/symbols/isolate.h"

#include "server/symbols/convert.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* The child is this program again, under another name, and with one argument that says whether
 * the files are foreign. It finds them from FIRST_FD on, by role. It writes the table, or else an
 * error's code and message and then exits with EXIT_REFUSED. */
#define CHILD_NAME "fieldprof-convert"
#define FOREIGN "foreign"
#define FIRST_FD 3
#define EXIT_REFUSED 64

/* Real files take a few times their size in memory, and under 30 ms per MiB when compressed. */
#define BASE_MEMORY ((uint64_t)1 << 30)
#define MEMORY_PER_BYTE 24
#define BASE_MS 20000
#define MS_PER_MIB 500
/* .dwo files are read too, and their size isn't known beforehand. */
#define LOCAL_LENIENCE 15

/* Sanitizers reserve terabytes. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED true
#else
#define SANITIZED false
#endif

#define CANCEL_CHECK_MS 100
#define READ_BYTES (64 << 10)

static uint64_t file_size(int fd)
{
    struct stat status;

    return fstat(fd, &status) == 0 ? (uint64_t)status.st_size : 0;
}

static uint64_t memory_limit(uint64_t size, bool foreign)
{
    uint64_t machine = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);

    return foreign ? MIN(BASE_MEMORY + MEMORY_PER_BYTE * size, machine / 2) : machine;
}

static void set_limit(int resource, uint64_t limit)
{
    setrlimit(resource, &(struct rlimit){limit, limit});
}

static void confine(bool foreign)
{
    uint64_t size = 0;

    for (int role = 0; role < SOURCE_ROLE_COUNT; role++)
        size += file_size(FIRST_FD + role);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    set_limit(RLIMIT_CORE, 0);
    if (!SANITIZED)
        set_limit(RLIMIT_DATA, memory_limit(size, foreign));
    /* If the machine runs out of memory, the kernel is to end this process and not its parent. */
    int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);

    dprintf(score, "1000");
    close(score);
}

static GBytes *convert_inherited(struct symbol_sources *sources, GError **error)
{
    for (int role = 0; role < SOURCE_ROLE_COUNT; role++) {
        if (fcntl(FIRST_FD + role, F_GETFD) < 0)
            continue;

        g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", FIRST_FD + role);
        struct elf_file *file = elf_file_adopt(FIRST_FD + role, path, error);

        if (!file)
            return NULL;
        if (role <= SOURCE_DEBUG)
            sources_offer(sources, file);
        else
            sources->files[role] = file;
    }
    return symbols_convert(sources, error);
}

/* Runs before main(), so that every program which links this file can be its own child. */
__attribute__((constructor)) static void run_child(int argc, char **argv)
{
    if (argc != 2 || strcmp(argv[0], CHILD_NAME) != 0)
        return;

    struct symbol_sources sources = {.foreign = strcmp(argv[1], FOREIGN) == 0};
    GError *error = NULL;

    confine(sources.foreign);

    GBytes *table = convert_inherited(&sources, &error);

    if (table)
        fwrite(g_bytes_get_data(table, NULL), 1, g_bytes_get_size(table), stdout);
    else
        printf("%d:%s", error->code, error->message);
    fflush(stdout);
    _exit(table ? EXIT_SUCCESS : EXIT_REFUSED);
}

struct conversion conversion_of(const struct symbol_sources *sources)
{
    struct conversion conversion = {.foreign = sources->foreign};

    for (int role = 0; role < SOURCE_ROLE_COUNT; role++)
        conversion.fds[role] = sources->files[role] ? sources->files[role]->fd : -1;
    return conversion;
}

static bool spawn_child(const struct conversion *conversion, GPid *child, int *output,
                        GError **error)
{
    const char *arguments[] = {"/proc/self/exe", CHILD_NAME,
                               conversion->foreign ? FOREIGN : "local", NULL};
    g_autoptr(GError) failure = NULL;
    int ours[SOURCE_ROLE_COUNT];
    int theirs[SOURCE_ROLE_COUNT];
    size_t count = 0;

    for (int role = 0; role < SOURCE_ROLE_COUNT; role++) {
        ours[count] = conversion->fds[role];
        theirs[count] = FIRST_FD + role;
        count += conversion->fds[role] >= 0;
    }
    return g_spawn_async_with_pipes_and_fds(NULL, arguments, NULL,
                                            G_SPAWN_FILE_AND_ARGV_ZERO | G_SPAWN_DO_NOT_REAP_CHILD |
                                                G_SPAWN_CLOEXEC_PIPES | G_SPAWN_STDERR_TO_DEV_NULL,
                                            NULL, NULL, -1, -1, -1, ours, theirs, count, child,
                                            NULL, output, NULL, &failure) ||
           refuse(error, ERROR_UNAVAILABLE, "can't start the converter: %s", failure->message);
}

static bool read_output(const struct conversion *conversion, int fd, int64_t limit_ms,
                        GString *output, GError **error)
{
    int64_t deadline = g_get_monotonic_time() + limit_ms * G_TIME_SPAN_MILLISECOND;
    g_autofree char *buffer = g_malloc(READ_BYTES);

    while (output->len <= MAX_TABLE_BYTES) {
        if (conversion->cancelled && atomic_load(conversion->cancelled))
            return refuse(error, ERROR_UNAVAILABLE, "the conversion was cancelled");
        if (g_get_monotonic_time() > deadline)
            return refuse(error, ERROR_TOO_LARGE,
                          "the file is damaged or too complex: reading it took over %g s",
                          (double)limit_ms / 1000);
        if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, CANCEL_CHECK_MS) <= 0) {
            if (conversion->on_wait)
                conversion->on_wait(conversion->context);
            continue;
        }

        ssize_t size = TEMP_FAILURE_RETRY(read(fd, buffer, READ_BYTES));

        if (size <= 0)
            break;
        g_string_append_len(output, buffer, size);
    }
    return true;
}

static bool check_status(int status, const char *output, uint64_t memory, GError **error)
{
    char *message = NULL;

    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SUCCESS)
        return true;
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_REFUSED) {
        long code = strtol(output, &message, 10);

        if (code >= ERROR_BAD_INPUT && code <= ERROR_UNAVAILABLE && *message == ':')
            return refuse(error, code, "%.1000s", message + 1);
    }
    return refuse(error, ERROR_BAD_INPUT,
                  "the file is damaged, or needs more than %" G_GUINT64_FORMAT
                  " MiB of memory: the converter ended with %s %d",
                  memory >> 20, WIFEXITED(status) ? "status" : "signal",
                  WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
}

GBytes *convert_isolated(const struct conversion *conversion, GError **error)
{
    g_autoptr(GString) output = g_string_new(NULL);
    uint64_t size = 0;
    GPid child = 0;
    int status = 0;
    int fd = -1;

    for (int role = 0; role < SOURCE_ROLE_COUNT; role++)
        size += file_size(conversion->fds[role]);
    if (!spawn_child(conversion, &child, &fd, error))
        return NULL;

    int64_t usual_ms =
        (BASE_MS + MS_PER_MIB * (int64_t)(size >> 20)) * (conversion->foreign ? 1 : LOCAL_LENIENCE);
    bool ended = read_output(conversion, fd, conversion->limit_ms ? conversion->limit_ms : usual_ms,
                             output, error);

    /* A child whose exit closed the pipe has its status already. */
    kill(child, SIGKILL);
    close(fd);
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    if (!ended ||
        !check_status(status, output->str, memory_limit(size, conversion->foreign), error))
        return NULL;

    g_autoptr(GBytes) bytes = g_string_free_to_bytes(g_steal_pointer(&output));
    g_autoptr(SymbolTable) table = symbol_table_open(bytes, error);

    return table && symbol_table_check(table, error) ? g_steal_pointer(&bytes) : NULL;
}
