/* A scripted stand-in for a collector, on loopback, and profiles to send it. */
#ifndef FIELDPROF_TESTS_DELIVERY_MOCK_H
#define FIELDPROF_TESTS_DELIVERY_MOCK_H

#include <glib.h>
#include <pthread.h>

#include "client/delivery/delivery.h"

/* The mock refuses, as a collector would, any batch that has a profile with this duration. */
#define MOCK_BAD_DURATION 666

/* Set the first group before uploads start or between them, and read the second likewise. */
struct mock {
    unsigned status; /* 0 answers as a collector does */
    const char *body;
    const char *retry_after;
    const char *sampling; /* the JSON of that member, or NULL */
    size_t size_limit;    /* a larger upload gets a proxy's 413 */

    char *url;
    _Atomic unsigned requests;
    _Atomic unsigned stored;
    GPtrArray *profiles; /* Fieldprof__Wire__Profile: those acknowledged, repeats too */
    char *authorization;
    char *product_parameter;
    int64_t send_ns;

    /* Private. */
    struct MHD_Daemon *daemon;
    GPtrArray *uploads;
    char *key;
    char *certificate;
};

struct mock *mock_start(void);

/* Serves HTTPS as localhost, with a new certificate that it leaves in certificate.pem. */
struct mock *mock_start_secure(void);

void mock_stop(struct mock *mock);

typedef struct mock Mock;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Mock, mock_stop)

/* The sum of one reason's losses, over the acknowledged profiles. */
uint64_t mock_losses(const struct mock *mock, const char *reason);

/* The caller frees the result, which is NULL if the profile has no such label. */
char *wire_label(const Fieldprof__Wire__Profile *profile, const char *name);

/* Options for the product "app" with the spool in ./spool. */
struct delivery_options options_for(const char *url);

void start_delivery(const char *url);

/* A profile whose id is made from `number`, padded to about `size` bytes. */
int submit(uint32_t number, uint64_t duration_ns, size_t size);
int checkpoint(uint32_t number, uint64_t duration_ns);

/* How many profiles are ready in ./spool. */
unsigned spooled(void);

/* Waits, within the test's time limit, until the condition holds. */
#define await(condition)                                                                           \
    while (!(condition))                                                                           \
    g_usleep(2000)

#endif
