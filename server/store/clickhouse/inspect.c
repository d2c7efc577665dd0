/* `fieldprof check` for ClickHouse. */
#include "server/store/clickhouse/editions.h"
#include "server/store/clickhouse/instance.h"

static bool count_profile(struct profile **profile, void *count, GError **error)
{
    (void)profile;
    (void)error;
    ++*(size_t *)count;
    return true;
}

GPtrArray *inquiry_inspect(struct inquiry *inquiry, size_t *profiles)
{
    GPtrArray *problems = g_ptr_array_new_with_free_func(g_free);
    struct session *session = &inquiry->session;
    struct visit everything = {.parts = PARTS_SAMPLES | PARTS_TIMES | PARTS_MARKERS,
                               .on_profile = count_profile,
                               .context = profiles};

    *profiles = 0;
    session->timeout_s = LONG_TIMEOUT_S;
    inquiry_visit(inquiry, &(struct selection){0}, &everything, NULL);

    uint64_t doubled = session_number(
        session, "SELECT count() FROM (SELECT key FROM profiles WHERE series = 0 AND contested = 0 "
                 "GROUP BY key HAVING count() > 1)");

    if (doubled)
        g_ptr_array_add(problems, g_strdup_printf("%" PRIu64 " profiles count more than once: "
                                                  "ClickHouse lost claims or repeated inserts",
                                                  doubled));
    editions_check(session, problems);
    if (session->failure)
        g_ptr_array_add(problems, g_strdup(session->failure->message));
    return problems;
}
