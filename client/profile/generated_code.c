#include "client/profile/generated_code.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "client/base/array.h"
#include "client/base/clock.h"
#include "client/base/map.h"
#include "client/profile/perf_map.h"

#define SPAN_BITS 12
#define LARGEST_CODE ((size_t)256 * 1024 * 1024)
#define MOST_LINKS (4 * 1024 * 1024)
#define FIRST_SWEEP 4096

/* Samples are named long before this. */
#define HISTORY (2 * SECOND)

struct entry {
    struct code code;
    uint64_t gone_ns; /* by when it was removed or replaced */
    uint32_t name;
    uint16_t name_size;
    bool is_from_map;
    bool has_predecessor;
};

/* Each span of addresses has a list of the entries that touch it, newest first. */
struct link {
    uint32_t entry;
    uint32_t next; /* counting from 1 */
};

struct table {
    ARRAY_OF(struct entry) entries;
    ARRAY_OF(struct link) links;
    ARRAY_OF(char) names;
    struct map spans;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct table known;
static size_t next_sweep = FIRST_SWEEP;

#define FOR_EACH_LINK(link, table, first)                                                          \
    for (uint32_t link = (first); link; (link) = (table)->links.items[(link)-1].next)

static struct entry *entry_of(const struct table *table, uint32_t link)
{
    return &table->entries.items[table->links.items[link - 1].entry];
}

static bool overlaps(const struct code *code, uintptr_t start, size_t size)
{
    return code->start < start + size && start < code->start + code->size;
}

/* Marks what the new entry replaces. An old one that it covers exactly has marked its own. */
static void replace_in_span(struct table *table, uint32_t first, struct entry *entry)
{
    FOR_EACH_LINK (link, table, first) {
        struct entry *old = entry_of(table, link);

        if (!overlaps(&old->code, entry->code.start, entry->code.size))
            continue;
        entry->has_predecessor = true;
        old->gone_ns = least(old->gone_ns, entry->code.latest_ns);
        if (old->code.start == entry->code.start && old->code.size == entry->code.size)
            break;
    }
}

static bool insert(struct table *table, struct entry entry, const char *name)
{
    uintptr_t first_span = entry.code.start >> SPAN_BITS;
    size_t span_count = ((entry.code.start + entry.code.size - 1) >> SPAN_BITS) - first_span + 1;

    if (table->links.count + span_count > MOST_LINKS || !array_reserve(&table->entries, 1) ||
        !array_reserve(&table->links, span_count) ||
        !array_reserve(&table->names, entry.name_size + 1))
        return false;
    entry.name = table->names.count;
    memcpy(table->names.items + entry.name, name, entry.name_size);
    table->names.count += entry.name_size;

    struct entry *added = &table->entries.items[table->entries.count++];

    *added = entry;
    for (uintptr_t span = first_span; span < first_span + span_count; span++) {
        uint32_t *first = map_place(&table->spans, span);

        if (!first)
            return false;
        replace_in_span(table, *first, added);
        table->links.items[table->links.count++] = (struct link){table->entries.count - 1, *first};
        *first = table->links.count;
    }
    return true;
}

/* Keeps memory in step with the code that exists, however much has come and gone. */
static void sweep(void)
{
    struct table old = known;
    uint64_t horizon_ns = excess(now_ns(), HISTORY);

    known = (struct table){0};
    for (size_t i = 0; i < old.entries.count; i++)
        if (old.entries.items[i].gone_ns > horizon_ns)
            insert(&known, old.entries.items[i], old.names.items + old.entries.items[i].name);
    array_free(&old.entries);
    array_free(&old.links);
    array_free(&old.names);
    map_free(&old.spans);
    next_sweep = FIRST_SWEEP + 2 * known.links.count;
}

int generated_code_add(struct code code, const char *name, size_t name_size)
{
    char clean[CODE_NAME_SIZE];
    struct entry entry = {.code = code,
                          .gone_ns = NEVER,
                          .name_size = generated_code_clean_name(name, name_size, clean),
                          .is_from_map = code.earliest_ns != code.latest_ns};

    if (!code.size || code.size > LARGEST_CODE || code.start + code.size < code.start)
        return -EINVAL;
    pthread_mutex_lock(&lock);
    if (known.links.count >= next_sweep)
        sweep();

    bool succeeded = insert(&known, entry, clean);

    pthread_mutex_unlock(&lock);
    return succeeded ? 0 : -ENOMEM;
}

void generated_code_remove(uintptr_t start, uint64_t time_ns)
{
    pthread_mutex_lock(&lock);
    FOR_EACH_LINK (link, &known, map_get(&known.spans, start >> SPAN_BITS)) {
        struct entry *entry = entry_of(&known, link);

        if (entry->code.start == start) {
            entry->gone_ns = least(entry->gone_ns, time_ns);
            break;
        }
    }
    pthread_mutex_unlock(&lock);
}

static bool have_same_name(const struct entry *a, const struct entry *b)
{
    return a->name_size == b->name_size &&
           memcmp(known.names.items + a->name, known.names.items + b->name, a->name_size) == 0;
}

static const struct entry *find(uintptr_t address, uint64_t time_ns)
{
    const struct entry *found = NULL;

    FOR_EACH_LINK (link, &known, map_get(&known.spans, address >> SPAN_BITS)) {
        const struct entry *entry = entry_of(&known, link);

        if (!overlaps(&entry->code, address, 1))
            continue;
        if (time_ns == NEVER)
            return entry->is_from_map && !entry->has_predecessor ? entry : NULL;
        if (entry->code.earliest_ns > time_ns || entry->gone_ns <= time_ns)
            continue;
        if (found && !have_same_name(found, entry))
            return NULL;
        found = entry;
        if (entry->code.latest_ns <= time_ns)
            break;
    }
    return found;
}

size_t generated_code_name(uintptr_t address, uint64_t time_ns, char name[CODE_NAME_SIZE])
{
    perf_map_read_until(time_ns);
    pthread_mutex_lock(&lock);

    const struct entry *entry = find(address, time_ns);
    size_t size = entry ? entry->name_size : 0;

    if (entry)
        memcpy(name, known.names.items + entry->name, size);
    pthread_mutex_unlock(&lock);
    return size;
}

void generated_code_before_fork(void)
{
    pthread_mutex_lock(&lock);
}

void generated_code_after_fork(void)
{
    pthread_mutex_unlock(&lock);
}
