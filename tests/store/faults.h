/* Makes SQLite's disk or memory fail at a chosen point. */
#ifndef FIELDPROF_TESTS_STORE_FAULTS_H
#define FIELDPROF_TESTS_STORE_FAULTS_H

#include <stdbool.h>

enum fault {
    FAULT_IO,        /* one read, write, sync or truncation fails */
    FAULT_DISK_FULL, /* one write fails, and so do all after it */
    FAULT_MEMORY,    /* one allocation fails */
    FAULT_KINDS,
};

/* Before any other use of SQLite. */
void faults_install(void);

/* The call of this kind that fails counts from 1, on any thread. */
void fault_arm(enum fault fault, int call);

/* Returns whether the fault was reached. */
bool fault_disarm(void);

#endif
