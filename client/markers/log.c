#include "client/markers/log.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* At these limits a profile's markers take about 1 MB, before compression. */
#define RECORD_LIMIT 131072
#define WORD_LIMIT (512 * 1024)

/* A site with fewer records than this is never thinned here. */
#define SMALL_SITE_RECORDS 64

#define STACK_CACHE_SIZE 1024

struct marker_log marker_log;

/* A hot site repeats a few stacks. Holds references, by hash. */
static uint32_t recent_stacks[STACK_CACHE_SIZE];

/* Thinning that frees too little is not tried again until a sweep. */
static bool thinning_is_spent;

static uint32_t append_words(word_array *array, uint64_t first, const uint64_t *rest,
                             size_t rest_count)
{
    if (array->count + rest_count >= WORD_LIMIT || !array_reserve(array, 1 + rest_count))
        return 0;

    uint32_t reference = array->count + 1;

    memcpy(&array->items[array->count], &first, sizeof first);
    memcpy(&array->items[reference], rest, rest_count * sizeof *rest);
    array->count += 1 + rest_count;
    return reference;
}

void log_add_tally(const struct tally *tally)
{
    struct tally *last =
        marker_log.tallies.count ? &marker_log.tallies.items[marker_log.tallies.count - 1] : NULL;

    if (last && !last->gone && last->thread == tally->thread && last->site == tally->site &&
        last->time_ns == tally->time_ns) {
        last->thinned += tally->thinned;
        last->stacks_skipped += tally->stacks_skipped;
    } else if ((last = array_add(&marker_log.tallies))) {
        *last = *tally;
    } else {
        marker_log.overflow += tally->thinned;
    }
}

/* Rounds the time up, so that a flood of these joins into few. */
static void count_instead(const struct record *record, uint64_t thinned, uint64_t stacks_skipped)
{
    uint64_t time_ns = (record->start_ns / MILLISECOND + 1) * MILLISECOND;

    log_add_tally(
        &(struct tally){time_ns, record->thread, record->site, thinned, stacks_skipped, false});
}

void log_set_stack(struct record *record, const uint64_t *stack, size_t words)
{
    uint32_t *recent = &recent_stacks[XXH64(stack, words * sizeof *stack, 0) % STACK_CACHE_SIZE];
    const uint64_t *items = marker_log.stacks.items;

    if (!*recent || items[*recent - 1] != words ||
        memcmp(&items[*recent], stack, words * sizeof *stack) != 0)
        *recent = append_words(&marker_log.stacks, words, stack, words);
    record->stack = *recent;
    if (!record->stack)
        count_instead(record, 0, 1);
}

const void *log_stack(const struct record *record, size_t *size)
{
    *size = marker_log.stacks.items[record->stack - 1] * sizeof(uint64_t);
    return &marker_log.stacks.items[record->stack];
}

void log_add_detail(struct record *record, const struct event *event)
{
    uint32_t reference = append_words(&marker_log.details, 0, (const uint64_t *)event, event->size);

    if (!reference) {
        marker_log.overflow++;
        return;
    }
    if (record->last_detail)
        ((struct detail *)log_detail(record->last_detail))->next = reference;
    else
        record->first_detail = reference;
    record->last_detail = reference;
}

void log_close(struct record *record, uint64_t end_ns, bool unfinished)
{
    record->end_ns = greatest(record->start_ns, end_ns);
    record->unfinished |= unfinished;
    *record->holder = 0;
    record->holder = NULL;
}

static void move_record(struct record *record, const word_array *old_details,
                        const word_array *old_stacks)
{
    uint32_t reference = record->first_detail;

    if (record->holder)
        *record->holder = log_reference(record);
    if (record->stack)
        log_set_stack(record, &old_stacks->items[record->stack],
                      old_stacks->items[record->stack - 1]);
    record->first_detail = record->last_detail = 0;
    while (reference) {
        const struct detail *detail = (const struct detail *)&old_details->items[reference - 1];

        log_add_detail(record, (const struct event *)detail->event);
        reference = detail->next;
    }
}

static void sweep_tallies(void)
{
    size_t kept = 0;

    for (size_t i = 0; i < marker_log.tallies.count; i++)
        if (!marker_log.tallies.items[i].gone)
            marker_log.tallies.items[kept++] = marker_log.tallies.items[i];
    marker_log.tallies.count = kept;
    if (!kept)
        array_free(&marker_log.tallies);
}

void log_sweep(void)
{
    word_array old_details = marker_log.details;
    word_array old_stacks = marker_log.stacks;
    size_t kept = 0;

    if (old_stacks.count)
        memset(recent_stacks, 0, sizeof recent_stacks);
    marker_log.details = marker_log.stacks = (word_array){0};
    for (size_t i = 0; i < marker_log.records.count; i++) {
        if (marker_log.records.items[i].gone)
            continue;
        marker_log.records.items[kept] = marker_log.records.items[i];
        move_record(&marker_log.records.items[kept++], &old_details, &old_stacks);
    }
    marker_log.records.count = kept;
    if (!kept)
        array_free(&marker_log.records);
    array_free(&old_details);
    array_free(&old_stacks);
    sweep_tallies();
    thinning_is_spent = false;
}

static bool may_thin(const struct record *record)
{
    return !record->gone && !record->essential && !record->holder;
}

/* Raises the lighter records of each large site to twice the site's mean weight, which about
 * halves them. Keeping one with odds of its weight over the new weight leaves sums unbiased. */
static void thin(void)
{
    static struct site_load {
        uint64_t records;
        uint64_t weight;
    } loads[NAMES_LIMIT];
    struct record *const end = marker_log.records.items + marker_log.records.count;
    uint64_t random = ticks_now();

    memset(loads, 0, sizeof loads);
    for (const struct record *record = marker_log.records.items; record < end; record++) {
        loads[record->site].records += may_thin(record);
        loads[record->site].weight += may_thin(record) ? record->weight : 0;
    }
    for (struct record *record = marker_log.records.items; record < end; record++) {
        const struct site_load *load = &loads[record->site];

        if (!may_thin(record) || load->records < SMALL_SITE_RECORDS)
            continue;

        uint64_t weight = least(2 * load->weight / load->records, UINT32_MAX);

        if (record->weight >= weight)
            continue;
        record->gone = governor_random_below(&random, weight) >= record->weight;
        record->weight = weight;
        if (record->gone)
            count_instead(record, 1, record->stack != 0);
    }
    log_sweep();
}

/* In eighths of the limits. */
static size_t fullness(void)
{
    return greatest(8 * marker_log.records.count / RECORD_LIMIT,
                    8 * marker_log.details.count / WORD_LIMIT);
}

struct record *log_add(const struct record *record)
{
    struct record *added = NULL;

    if (fullness() >= 7 && !thinning_is_spent) {
        thin();
        thinning_is_spent = fullness() >= 6;
    }
    if (marker_log.records.count < RECORD_LIMIT)
        added = array_add(&marker_log.records);
    if (added) {
        *added = *record;
    } else {
        marker_log.overflow++;
        count_instead(record, 1, 0);
    }
    return added;
}

void log_after_fork(void)
{
    if (marker_log.stacks.count)
        memset(recent_stacks, 0, sizeof recent_stacks);
    marker_log = (struct marker_log){0};
    thinning_is_spent = false;
}
