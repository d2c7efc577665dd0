#include "client/profile/accounting.h"

#include "client/base/clock.h"

#define LONGEST_TICK (10 * MILLISECOND)

/* Less than this is the error in reading several clocks one after another. */
#define NEGLIGIBLE (100 * MICROSECOND)

static int64_t shortfall_of(const struct window_thread *thread)
{
    return (int64_t)(thread->cpu_ns - thread->sampled_ns - thread->dropped_ns);
}

/* Lightens the thread's last CPU sample, and returns by how much. */
static uint64_t trim(Fieldprof__Wire__Thread *thread, uint64_t most_ns)
{
    for (size_t i = thread->n_sample_node; i-- > 0;) {
        if (thread->sample_state[i] == FIELDPROF__WIRE__STATE__STATE_CPU) {
            uint64_t trimmed = least(most_ns, excess(thread->sample_weight_ns[i], MICROSECOND));

            thread->sample_weight_ns[i] -= trimmed;
            return trimmed;
        }
    }
    return 0;
}

void accounting_settle(const struct window *window, Fieldprof__Wire__Thread *threads,
                       uint64_t period_ns, bool is_exact)
{
    const struct window_thread *seen = window->threads.items;
    size_t count = window->threads.count;
    int64_t noise = is_exact ? 0 : (int64_t)(period_ns + LONGEST_TICK);
    int64_t missing = (int64_t)window->cpu_ns;

    for (size_t i = 0; i < count; i++) {
        int64_t shortfall = shortfall_of(&seen[i]);

        threads[i].dropped_samples = seen[i].dropped_samples;
        threads[i].dropped_cpu_ns = seen[i].dropped_ns;
        missing -= (int64_t)(seen[i].sampled_ns + seen[i].dropped_ns);
        if (seen[i].is_running && shortfall <= noise && !is_exact)
            missing -= shortfall;
    }
    for (size_t i = 0; i < count; i++) {
        int64_t shortfall = shortfall_of(&seen[i]);

        if (missing > 0 && shortfall > noise) {
            threads[i].unsampled_cpu_ns = least(shortfall, missing);
            missing -= (int64_t)threads[i].unsampled_cpu_ns;
        } else if (is_exact && missing < 0 && shortfall < 0) {
            missing += (int64_t)trim(&threads[i], least(-shortfall, -missing));
        }
    }
    threads[count].unsampled_cpu_ns = missing > (int64_t)NEGLIGIBLE ? missing : 0;
}
