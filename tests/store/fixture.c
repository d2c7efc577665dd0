#include "tests/store/fixture.h"

#include "tests/support/suite.h"

struct store *fixture_open(struct store_options options)
{
    g_autoptr(GError) error = NULL;

    options.path = FIXTURE_DATABASE;

    struct store *store = store_open(&options, &error);

    assert_ok(store, error);
    return store;
}

void assert_store_is_sound(struct store *store)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Snapshot) snapshot = store_snapshot(store, &error);
    size_t profiles = 0;

    assert_ok(snapshot, error);

    g_autoptr(GPtrArray) problems = snapshot_check(snapshot, &profiles);

    ck_assert_str_eq(problems->len ? problems->pdata[0] : "", "");
}
