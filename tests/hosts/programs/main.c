/* Chooses a host, and tells it how long to run. */
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/hosts/programs/host.h"

#define DEFAULT_RUN_MS 200

unsigned stage;
int errno_at_start;

static struct host *hosts;
static const struct host *chosen;
static uint64_t earliest_end_ms;

/* Mapped, so that it can be read whatever a host does to its descriptors and privileges. */
static const atomic_char *hold;

void host_add(struct host *host)
{
    struct host **link = &hosts;

    while (*link)
        link = &(*link)->next;
    *link = host;
}

void fail(const char *file, int line, const char *condition)
{
    char text[512];
    int length = snprintf(text, sizeof text, "%s:%d: not so: %.300s (errno %d)\n", basename(file),
                          line, condition, errno);

    _exit(write(STDERR_FILENO, text, length) == length ? 1 : 2);
}

void declare_undisturbed(void)
{
    CHECK(puts("undisturbed") >= 0);
}

bool running(void)
{
    return milliseconds() < earliest_end_ms || (hold && *hold);
}

void exec_stage(unsigned next_stage)
{
    char stage_text[16];
    char end_text[24];

    snprintf(stage_text, sizeof stage_text, "%u", next_stage);
    snprintf(end_text, sizeof end_text, "%llu", (unsigned long long)earliest_end_ms);
    execl(program_invocation_name, program_invocation_name, chosen->name, stage_text, end_text,
          NULL);
    fail(__FILE__, __LINE__, "exec succeeds");
}

static void print_trait(const char *name, const char *value)
{
    if (value)
        printf("%s=%s\n", name, value);
}

static int list_hosts(void)
{
    for (const struct host *host = hosts; host; host = host->next) {
        printf("[%s]\n", host->name);
        print_trait("shows", host->shows ? host->shows : COMPLETE ".*;work$");
        print_trait("spools", host->spools);
        print_trait("never", host->never);
        print_trait("setting", host->setting);
        print_trait("network", host->network);
        print_trait("calls_reporter", host->calls_reporter ? "true" : NULL);
    }
    return 0;
}

static void map_hold(const char *path)
{
    int file = open(path, O_RDONLY);

    hold = mmap(NULL, 1, PROT_READ, MAP_SHARED, file, 0);
    CHECK(hold != MAP_FAILED);
    close(file);
}

int main(int count, char **arguments)
{
    const char *run_ms = getenv("HOST_RUN_MS");
    const char *hold_path = getenv("HOST_HOLD");

    errno_at_start = errno;
    if (count == 2 && strcmp(arguments[1], "--list") == 0)
        return list_hosts();
    chosen = count > 1 ? hosts : NULL;
    while (chosen && strcmp(chosen->name, arguments[1]) != 0)
        chosen = chosen->next;
    if (!chosen) {
        fprintf(stderr, "usage: %s --list | NAME\n", arguments[0]);
        return 2;
    }
    earliest_end_ms = milliseconds() + (run_ms ? strtoul(run_ms, NULL, 10) : DEFAULT_RUN_MS);
    if (count == 4) {
        stage = strtoul(arguments[2], NULL, 10);
        earliest_end_ms = strtoull(arguments[3], NULL, 10);
    }
    if (hold_path)
        map_hold(hold_path);
    if (start_linked_reporter)
        start_linked_reporter();
    chosen->run();
    declare_undisturbed();
    return 0;
}
