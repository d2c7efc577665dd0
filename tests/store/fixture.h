/* The store under test, in the working directory. */
#ifndef FIELDPROF_TESTS_STORE_FIXTURE_H
#define FIELDPROF_TESTS_STORE_FIXTURE_H

#include "server/store/store.h"

#define FIXTURE_DATABASE "fieldprof.db"

/* Opens it with these options, whose path is filled in, or fails the test. */
struct store *fixture_open(struct store_options options);

/* Fails the test if `fieldprof check` would find fault with it. */
void assert_store_is_sound(struct store *store);

#endif
