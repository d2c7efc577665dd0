#include "client/reporter/plan.h"

#include "client/base/random.h"
#include "client/markers/hooks.h"
#include "client/reporter/schedule.h"
#include "client/reporter/wishes.h"

/* Another process may hear that the collector has lifted a limit. */
#define LIMITS_RECHECK (600 * SECOND)

static uint64_t clock_id;
static uint64_t own_seed;
static bool watched_tasks;

uint64_t plan_clock_id(void)
{
    if (!clock_id)
        clock_id = delivery_clock_id();
    return clock_id;
}

void plan_forget(void)
{
    clock_id = 0;
}

static double lower(double a, double b)
{
    return b < a ? b : a;
}

/* The host's settings under the collector's ceilings. */
static struct delivery_limits read_allowance(void)
{
    struct delivery_limits limits = delivery_limits();

    limits.hz = lower(wishes.config.hz, limits.hz);
    limits.duty = lower(wishes.config.duty, limits.duty);
    limits.fraction = lower(wishes.config.fractions[wishes.process], limits.fraction);
    limits.paused |= limits.hz <= 0 || wishes.draw >= limits.fraction;
    wishes.is_held_back = limits.paused;
    return limits;
}

static struct time_span next_periodic(double duty, uint64_t now)
{
    if (!own_seed)
        own_seed = random_next();

    uint64_t seed = duty > 0 && plan_clock_id() ? clock_id : own_seed;

    return schedule_window(seed, wishes.config.window_ns, duty, now);
}

static void plan_steady_state(struct plan *plan, double duty, uint64_t now)
{
    struct time_span periodic = next_periodic(duty, now);

    if (periodic.from_ns <= now) {
        plan->trigger = PERIODIC;
        plan->until_ns = periodic.until_ns;
        plan->probability *= duty;
        return;
    }
    plan->until_ns =
        least(periodic.from_ns, duty < wishes.config.duty ? now + LIMITS_RECHECK : NEVER);
    if (!watched_tasks)
        plan->period_ns = 0;
}

struct plan plan_make(uint64_t now, bool is_first)
{
    wishes.limits_changed = false;
    watched_tasks = markers_watch_between_windows();

    struct delivery_limits allowed = read_allowance();
    struct plan plan = {.period_ns = period_of(allowed.hz), .probability = allowed.fraction};
    uint64_t manual_until_ns = wishes.manual_until_ns;

    if (allowed.paused)
        return (struct plan){.until_ns = now + LIMITS_RECHECK};
    if (is_first && wishes.began.time_ns < wishes.startup_until_ns) {
        plan.trigger = STARTUP;
        plan.until_ns = wishes.startup_until_ns;
    } else if (now < manual_until_ns) {
        plan.trigger = MANUAL;
        plan.until_ns = manual_until_ns;
    } else {
        plan_steady_state(&plan, allowed.duty, now);
    }
    return plan;
}

bool plan_holds(const struct plan *plan, uint64_t now)
{
    /* Lower ceilings bind the next window. A pause ends this one. */
    if (atomic_exchange(&wishes.limits_changed, false) &&
        (!plan->trigger || read_allowance().paused))
        return false;
    if (now >= plan->until_ns)
        return false;
    if (plan->trigger == STARTUP)
        return !wishes.startup_done_ns;
    if (plan->trigger != MANUAL && now < wishes.manual_until_ns && !wishes.is_held_back)
        return false;
    return plan->trigger || watched_tasks == markers_watch_between_windows();
}
