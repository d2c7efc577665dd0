/* Rollups that no crash, repeat or race can make wrong.
 *
 * An edition holds the sums of one day's uncontested profiles up to a cutoff stamp, in `census`
 * and `rollups`. ClickHouse makes it from the last edition and the profiles since; any collector
 * may ask for that at any time. It is never changed, and counts only once `editions` names it.
 *
 * Nothing is taken on trust. A reader uses an edition only if the number of those profiles, and
 * the sum of their stamps, are still the edition's; otherwise it sums the profiles themselves. So
 * a deletion, a late insert or a range that cuts the day only costs time. */
#ifndef FIELDPROF_CLICKHOUSE_EDITIONS_H
#define FIELDPROF_CLICKHOUSE_EDITIONS_H

#include "server/store/clickhouse/wire.h"

struct day {
    uint32_t day;
    uint64_t edition; /* 0 if it has none that is valid */
    uint64_t cutoff;  /* likewise */
    bool outdated;    /* it has one that is not valid */
    uint64_t rolled;  /* profiles */
    uint64_t unrolled;
    uint64_t contested; /* copies, which those two leave out */
    uint64_t last_stamp;
};

/* The days (struct day) of the heads that meet a condition, in order. */
GArray *editions_survey(struct session *session, const char *condition);

/* Makes the editions that are due, and drops those that are replaced or of days that are gone. */
void editions_update(struct session *session, uint64_t cutoff);

/* Makes every day's edition anew from the profiles. */
void editions_rebuild(struct session *session);

/* Drops the editions that hold deleted profiles. */
void editions_purge(struct session *session);

/* Adds a problem (char *) for each edition that is valid but differs from its profiles. */
void editions_check(struct session *session, GPtrArray *problems);

#endif
