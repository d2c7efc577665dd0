/* The host's options, with the environment and the defaults filled in. */
#ifndef FIELDPROF_CLIENT_REPORTER_CONFIG_H
#define FIELDPROF_CLIENT_REPORTER_CONFIG_H

#include <stdbool.h>

#include "client/delivery/delivery.h"
#include "client/fieldprof.h"

/* What the reporter goes on using. Zero here means zero. */
struct config {
    double hz;
    double duty;
    double fractions[FIELDPROF_PROCESS_KINDS];
    uint64_t startup_ns;
    uint64_t window_ns;
    enum fieldprof_process process;
    bool sees_waits;
    bool requires_consent;
    bool is_disabled;
    bool is_under_run; /* of `fieldprof run` */
};

/* The texts are the host's or the environment's, and hold only until the call returns to it. */
struct start_request {
    struct config config;
    struct delivery_options delivery;
    const char *version;
    const char *channel;
    const char *process_name;
    const char *labels;
    const char *fault; /* after a failure: what was wrong */
};

/* `options` may be NULL. Returns 0, -EINVAL or -E2BIG. */
int config_read(const struct fieldprof_options *options, struct start_request *request);

#endif
