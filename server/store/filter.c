#include "server/store/filter.h"

#include "server/store/identity.h"

#include <string.h>

void filter_init(struct filter *filter, struct database *database,
                 const struct selection *selection)
{
    const struct selector *selector = selection->selector;

    *filter = (struct filter){.selection = selection, .until_ns = selection->until_ns ?: INT64_MAX};
    catalog_init(&filter->catalog, database, selection);
    for (size_t i = 0; selector && i < selector->count; i++) {
        uint64_t bit = UINT64_C(1) << i;

        filter->all_matchers |= bit;
        filter->install_matchers |= strcmp(selector->matchers[i].name, "install") == 0 ? bit : 0;
        filter->run_matchers |= strcmp(selector->matchers[i].name, "run") == 0 ? bit : 0;
    }
}

void filter_clear(struct filter *filter)
{
    catalog_clear(&filter->catalog);
}

/* Those of the matchers that accept the value; all of them for NULL. */
static uint64_t accepting(const struct filter *filter, uint64_t matchers, const char *value)
{
    for (uint64_t left = value ? matchers : 0; left; left &= left - 1)
        if (!matcher_matches(&filter->selection->selector->matchers[__builtin_ctzll(left)], value))
            matchers &= ~(left & -left);
    return matchers;
}

bool filter_profile(struct filter *filter, uint32_t label_set, uint32_t shape_row,
                    const char *install, const char *run)
{
    catalog_trim(&filter->catalog);

    const struct known_shape *shape = filter->shape = catalog_shape(&filter->catalog, shape_row);
    bool measured = !filter->selection->metric;

    for (size_t i = 0; !measured && i < shape->metric_count; i++)
        measured = shape->metrics[i]->selected;
    if (!measured)
        return false;
    filter->labels = catalog_labels(&filter->catalog, label_set);
    filter->passing =
        (filter->labels->passing & ~(filter->install_matchers | filter->run_matchers)) |
        accepting(filter, filter->install_matchers, install) |
        accepting(filter, filter->run_matchers, run);
    for (size_t i = 0; i < shape->cell_count; i++)
        if (filter_labels(filter, shape->cells[i].labels))
            return true;
    return shape->cell_count == 0 && filter->passing == filter->all_matchers;
}

sqlite3_stmt *filter_head(struct filter *filter, int64_t id)
{
    sqlite3_stmt *head = database_seek(
        filter->catalog.database,
        "SELECT id, start_ns, label_set, shape, totals, install, run, public_id, duration_ns, "
        "startup_ns, directory FROM profile_heads WHERE id >= ? ORDER BY id",
        id);
    char install[PROFILE_ID_TEXT_SIZE];
    char run[PROFILE_ID_TEXT_SIZE];

    if (!head)
        return NULL;

    int64_t start_ns = sqlite3_column_int64(head, HEAD_START);
    bool selected =
        start_ns >= filter->selection->from_ns && start_ns < filter->until_ns &&
        filter_profile(filter, sqlite3_column_int64(head, HEAD_LABEL_SET),
                       sqlite3_column_int64(head, HEAD_SHAPE),
                       filter->install_matchers ? column_identity(head, HEAD_INSTALL, install) : "",
                       filter->run_matchers ? column_identity(head, HEAD_RUN, run) : "");

    return selected ? head : NULL;
}

bool filter_check(struct filter *filter, GError **error)
{
    return database_check(filter->catalog.database, error) &&
           selector_check(filter->selection->selector, error);
}
