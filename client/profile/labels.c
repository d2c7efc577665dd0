#include "client/profile/labels.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysinfo.h>

#include "client/base/built_in_labels.h"
#include "client/base/random.h"
#include "client/unwind/machine.h"

#define MOST_OWN_LABELS 32
#define GIGABYTE (UINT64_C(1) << 30)

struct label {
    char name[64];
    char value[256];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct label labels[BUILT_IN_LABEL_COUNT + MOST_OWN_LABELS];
static size_t count;
static bool has_run;

static int set(const char *name, const char *value)
{
    struct label *label = labels;
    size_t own_count = 0;
    int result = 0;

    pthread_mutex_lock(&lock);
    for (; label < labels + count && strcmp(label->name, name) != 0; label++)
        own_count += !is_built_in_label(label->name);

    bool is_new = label == labels + count;

    if (!value) {
        if (!is_new)
            *label = labels[--count];
    } else if (is_new && own_count == MOST_OWN_LABELS && !is_built_in_label(name)) {
        result = -ENOSPC;
    } else {
        snprintf(label->name, sizeof label->name, "%s", name);
        snprintf(label->value, sizeof label->value, "%s", value);
        count += is_new;
    }
    pthread_mutex_unlock(&lock);
    return result;
}

void labels_set_built_in(const char *name, const char *value)
{
    set(name, value);
}

int labels_set_own(const char *name, const char *value)
{
    if (!name || !name[0] || strlen(name) >= sizeof labels->name || is_built_in_label(name) ||
        (value && strlen(value) >= sizeof labels->value))
        return -EINVAL;
    return set(name, value);
}

/* Whoever sets the environment may also say the channel, and the like. */
static int set_line(const char *line, size_t size)
{
    char text[sizeof(struct label)];

    if (size >= sizeof text)
        return -EINVAL;
    snprintf(text, sizeof text, "%.*s", (int)size, line);

    char *equals = strchr(text, '=');

    if (!equals)
        return -EINVAL;
    *equals = '\0';
    if (strcmp(text, "channel") == 0 || strcmp(text, "version") == 0 ||
        strcmp(text, "process_name") == 0)
        return set(text, equals + 1);
    return labels_set_own(text, equals + 1);
}

int labels_set_lines(const char *lines)
{
    int result = 0;

    for (const char *line = lines + strspn(lines, "\r\n"); *line && !result;) {
        size_t size = strcspn(line, "\r\n");

        result = set_line(line, size);
        line += size + strspn(line + size, "\r\n");
    }
    return result;
}

/* The nearest power of two, which tells machines apart far less than the figure would. */
static void set_coarse(const char *name, uint64_t amount, uint64_t unit)
{
    uint64_t power = 1;
    char text[24];

    while (amount > power * unit * 3 / 2)
        power *= 2;
    snprintf(text, sizeof text, "%" PRIu64, power);
    set(name, text);
}

static void set_new_run(void)
{
    uint64_t id[2];
    char text[2 * sizeof id + 1];

    random_id((uint8_t *)id, sizeof id);
    snprintf(text, sizeof text, "%016" PRIx64 "%016" PRIx64, id[0], id[1]);
    set("run", text);
    has_run = true;
}

void labels_describe_process(void)
{
    struct sysinfo system;
    cpu_set_t cores;

    set("os", "linux");
    set("arch", MACHINE_NAME);
    if (sched_getaffinity(0, sizeof cores, &cores) == 0)
        set_coarse("cores", CPU_COUNT(&cores), 1);
    if (sysinfo(&system) == 0)
        set_coarse("memory_gb", (uint64_t)system.totalram * system.mem_unit, GIGABYTE);
    if (!has_run)
        set_new_run();
}

void labels_export(Fieldprof__Wire__Profile *profile, struct arena *arena)
{
    pthread_mutex_lock(&lock);

    struct label *copies = arena_new(arena, struct label, count);
    Fieldprof__Wire__Label *messages = arena_new(arena, Fieldprof__Wire__Label, count);

    profile->labels = arena_new(arena, Fieldprof__Wire__Label *, count);
    for (size_t i = 0; i < count && !arena->failed; i++) {
        copies[i] = labels[i];
        fieldprof__wire__label__init(&messages[i]);
        messages[i].name = (ProtobufCBinaryData){strlen(copies[i].name), (uint8_t *)copies[i].name};
        messages[i].value =
            (ProtobufCBinaryData){strlen(copies[i].value), (uint8_t *)copies[i].value};
        profile->labels[profile->n_labels++] = &messages[i];
    }
    pthread_mutex_unlock(&lock);
}

void labels_renew_run(void)
{
    if (has_run)
        set_new_run();
}

void labels_after_fork(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    labels_renew_run();
}
