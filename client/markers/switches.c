#include "client/markers/switches.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

#include "client/base/clock.h"
#include "client/base/wakeup.h"
#include "client/markers/lanes.h"

#define TEXT_LIMIT 127
#define SETTING_SEPARATORS ", \t\r\n"

/* For a site with no number, so that it isn't looked up again. */
#define SITE_UNNUMBERED (UINT32_C(1) << 31)

uint32_t fieldprof_recording_;
struct switches switches = {.generation = 1};

static struct names categories;
static struct names sites;
static atomic_bool category_chosen[NAMES_LIMIT]; /* by the host */
static atomic_int host_mode;
static atomic_int environment_mode;
static atomic_bool sampling;

static enum fieldprof_markers mode(void)
{
    return host_mode ? host_mode : environment_mode;
}

static uint32_t wanted_recording(void)
{
    return sampling && mode() != FIELDPROF_MARKERS_OFF ? switches.generation : 0;
}

/* Threads may race here, so each goes on until what it wrote is still what is wanted. */
static void publish(void)
{
    uint32_t wanted;

    do {
        wanted = wanted_recording();
        switches.no_stacks = mode() == FIELDPROF_MARKERS_NO_STACKS;
        if (__atomic_exchange_n(&fieldprof_recording_, wanted, __ATOMIC_SEQ_CST) && !wanted) {
            switches.stopped_at_ns = now_ns();
            switches.generation = switches.generation % EVENT_GENERATION_MASK + 1;
        }
    } while (wanted != wanted_recording());
}

static uint32_t category_number(const char *text, size_t size)
{
    return names_number(&categories, text, least(size, TEXT_LIMIT));
}

static bool is_word(const char *text, size_t size, const char *word)
{
    return size == strlen(word) && strncasecmp(text, word, size) == 0;
}

static void read_word(const char *word, size_t size)
{
    if (is_word(word, size, "off") || is_word(word, size, "0")) {
        environment_mode = FIELDPROF_MARKERS_OFF;
    } else if (is_word(word, size, "nostacks")) {
        environment_mode = FIELDPROF_MARKERS_NO_STACKS;
    } else if (word[0] == '-') {
        uint32_t category = category_number(word + 1, size - 1);

        if (category && !category_chosen[category])
            switches.category_off[category] = true;
    }
}

void switches_read(const char *setting)
{
    environment_mode = FIELDPROF_MARKERS_ALL;
    while (setting && *(setting += strspn(setting, SETTING_SEPARATORS))) {
        size_t size = strcspn(setting, SETTING_SEPARATORS);

        read_word(setting, size);
        setting += size;
    }
    publish();
}

void switches_set_sampling(bool on)
{
    sampling = on;
    publish();
}

bool switches_is_sampling(void)
{
    return sampling;
}

uint32_t site_register(struct fieldprof_site *site)
{
    char key[2 * (TEXT_LIMIT + 1)] = {0};
    size_t category_size = strnlen(site->category, TEXT_LIMIT);
    size_t name_size = strnlen(site->name, TEXT_LIMIT);

    memcpy(key, site->category, category_size);
    memcpy(key + category_size + 1, site->name, name_size);

    uint32_t own = names_number(&sites, key, category_size + 1 + name_size + 1);
    uint32_t number =
        own ? category_number(key, category_size) << SITE_NUMBER_BITS | own : SITE_UNNUMBERED;

    __atomic_store_n(&site->number, number, __ATOMIC_RELEASE);
    return number;
}

const char *site_texts(uint32_t site)
{
    size_t size;

    return names_bytes(&sites, site, &size);
}

void fieldprof_markers_set(enum fieldprof_markers chosen)
{
    host_mode = chosen;
    publish();
}

int fieldprof_markers_set_category(const char *category, int on)
{
    if (!category)
        return -EINVAL;

    uint32_t number = category_number(category, strlen(category));

    if (!number)
        return -ENOSPC;
    category_chosen[number] = true;
    switches.category_off[number] = !on;
    return 0;
}

void fieldprof_markers_set_governor(int on)
{
    switches.no_governor = !on;
}

void fieldprof_tasks_set_hang_limit(unsigned milliseconds)
{
    switches.hang_limit_ms = milliseconds;
}

void fieldprof_tasks_watch_always(int on)
{
    int saved_errno = errno;

    switches.watch_always = on != 0;
    wakeup_send();
    errno = saved_errno;
}
