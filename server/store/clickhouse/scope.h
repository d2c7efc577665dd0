/* Which rows of `profiles` count in a range of time, and which editions can stand for them. */
#ifndef FIELDPROF_CLICKHOUSE_SCOPE_H
#define FIELDPROF_CLICKHOUSE_SCOPE_H

#include "server/store/clickhouse/wire.h"
#include "server/store/store.h"

#define PROFILES_CHANGED "profiles were deleted or moved while they were read; ask again"

/* Its conditions are SQL. Counted by references. */
struct scope {
    char *range;      /* every copy in the range; also fits the table `claims` */
    uint64_t ceiling; /* what was stamped later came after the scope was made */
    char *counted;    /* one copy of each profile; NULL if there are none */
    char *unrolled;   /* those of them that the editions lack; NULL if there are none */
    GString *editions;
    uint64_t rolled_profiles; /* 0 says not to use the editions */
};

/* Heeds the selection's times and its `profile`. */
char *scope_range(struct session *session, const struct selection *selection);

struct scope *scope_new(struct session *session, const char *range);
void scope_unref(struct scope *scope);

typedef struct scope Scope;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scope, scope_unref)

#endif
