/* Stands before a collector, on loopback, and keeps all that is sent to it. */
#ifndef FIELDPROF_TESTS_HOSTS_WIRETAP_H
#define FIELDPROF_TESTS_HOSTS_WIRETAP_H

#include "tests/support/collector.h"

struct wiretap {
    unsigned port;

    /* Read these after wiretap_stop(). */
    GString *heads;  /* request lines and headers */
    GString *bodies; /* decompressed, and so together one upload */

    const struct collector *collector;
    int listener;
    GThread *thread;
};

struct wiretap *wiretap_start(const struct collector *collector);
void wiretap_stop(struct wiretap *tap);

#endif
