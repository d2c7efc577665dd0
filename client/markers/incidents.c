#include "client/markers/incidents.h"

#include "client/markers/hooks.h"
#include "client/markers/switches.h"

#define DEFAULT_HANG_LIMIT_MS 5000
#define JANK_BURST 10
#define HANG_BURST 3

/* After its burst, a process reports one of each kind per interval. */
struct rate_limit {
    uint64_t interval_ns;
    unsigned burst;
    uint64_t paid_off_at_ns;
};

static struct rate_limit jank_limit = {60 * SECOND, JANK_BURST, 0};
static struct rate_limit hang_limit = {300 * SECOND, HANG_BURST, 0};

static struct marker_incident waiting[JANK_BURST + HANG_BURST];
static size_t waiting_count;
static size_t taken_count;

static bool report(struct rate_limit *limit, struct marker_incident incident)
{
    uint64_t paid_off_at_ns =
        greatest(limit->paid_off_at_ns, incident.until_ns) + limit->interval_ns;

    if (paid_off_at_ns > incident.until_ns + limit->burst * limit->interval_ns ||
        waiting_count == sizeof waiting / sizeof *waiting)
        return false;
    limit->paid_off_at_ns = paid_off_at_ns;
    waiting[waiting_count++] = incident;
    return true;
}

void incidents_check_ended(const struct record *task)
{
    if (task->end_ns - task->start_ns > task->budget_ns)
        report(&jank_limit, (struct marker_incident){FIELDPROF__WIRE__TRIGGER__TRIGGER_JANK,
                                                     task->thread, task->start_ns, task->end_ns});
}

bool incidents_check_open(const struct record *task, uint64_t now)
{
    uint64_t limit_ns =
        (switches.hang_limit_ms ? switches.hang_limit_ms : DEFAULT_HANG_LIMIT_MS) * MILLISECOND;

    return excess(now, task->start_ns) > greatest(limit_ns, task->budget_ns) &&
           report(&hang_limit, (struct marker_incident){FIELDPROF__WIRE__TRIGGER__TRIGGER_HANG,
                                                        task->thread, task->start_ns, now});
}

uint64_t incidents_earliest_ns(void)
{
    uint64_t earliest = NEVER;

    for (size_t i = taken_count; i < waiting_count; i++)
        earliest = least(earliest, waiting[i].from_ns);
    return earliest;
}

void incidents_clear(void)
{
    waiting_count = 0;
    taken_count = 0;
}

bool markers_next_incident(struct marker_incident *incident)
{
    if (taken_count == waiting_count) {
        incidents_clear();
        return false;
    }
    *incident = waiting[taken_count++];
    return true;
}

bool markers_watch_between_windows(void)
{
    return switches.watch_always;
}

bool markers_thread_in_task(uint32_t thread)
{
    const struct lane *lane = lane_of_thread(thread);
    uint32_t generation = switches_recording();

    return lane && generation && lane->task_generation == generation;
}
