#include "server/analysis/history.h"

#include "server/analysis/statistics.h"
#include "server/analysis/version_order.h"

#include <gsl/gsl_sort_double.h>
#include <string.h>

/* Anyone may invent versions. Past this many releases, further ones are only counted. */
#define MAX_RELEASES 20000
/* A subset of a few long runs would be too few to compare. */
#define FEWEST_KEPT_PROFILES 50

/* One product's version, whatever the trigger. */
struct version {
    const char *product; /* both belong to a release */
    const char *name;
    int64_t first_ns;
    bool by_name; /* every version of the product tells its place */
    size_t place;
    GArray *startups; /* double */
};

static guint hash_release(const void *data)
{
    const struct release *release = data;

    return id_index_hash_text(
        release->product,
        id_index_hash_text(release->trigger, id_index_hash_text(release->version, 0)));
}

static int compare_series(const struct release *a, const struct release *b)
{
    return strcmp(a->product, b->product)
               ?: strcmp(a->trigger, b->trigger) ?: COMPARE(a->whole_runs, b->whole_runs);
}

bool releases_in_series(const struct release *a, const struct release *b)
{
    return compare_series(a, b) == 0;
}

static gboolean releases_equal(const void *left, const void *right)
{
    const struct release *a = left;
    const struct release *b = right;

    return releases_in_series(a, b) && strcmp(a->version, b->version) == 0;
}

static void release_free(void *data)
{
    struct release *release = data;

    g_free(release->product);
    g_free(release->trigger);
    g_free(release->version);
    g_clear_pointer(&release->kept, observations_free);
    g_free(release);
}

static guint hash_version(const void *data)
{
    const struct version *version = data;

    return id_index_hash_text(version->product, id_index_hash_text(version->name, 0));
}

static gboolean versions_equal(const void *left, const void *right)
{
    const struct version *a = left;
    const struct version *b = right;

    return strcmp(a->product, b->product) == 0 && strcmp(a->name, b->name) == 0;
}

static void version_free(void *data)
{
    g_array_unref(((struct version *)data)->startups);
    g_free(data);
}

struct history *history_new(void)
{
    struct history *history = g_new0(struct history, 1);

    history->releases = g_ptr_array_new_with_free_func(release_free);
    history->startups = g_array_new(false, false, sizeof(struct startup_times));
    history->release_index = g_hash_table_new(hash_release, releases_equal);
    history->versions = g_hash_table_new_full(hash_version, versions_equal, version_free, NULL);
    return history;
}

void history_free(struct history *history)
{
    g_hash_table_unref(history->versions);
    g_hash_table_unref(history->release_index);
    g_array_unref(history->startups);
    g_ptr_array_unref(history->releases);
    g_free(history);
}

/* Points into the profile. */
static struct release key_of(const struct profile *head)
{
    return (struct release){
        .product = (char *)labels_get(&head->labels, "product"),
        .trigger = (char *)(head->whole_run ? "" : labels_get(&head->labels, "trigger")),
        .whole_runs = head->whole_run,
        .version = (char *)labels_get(&head->labels, "version"),
        .first_ns = head->start_ns,
    };
}

static struct release *find_or_add_release(struct history *history, const struct profile *head)
{
    struct release key = key_of(head);
    struct release *release = g_hash_table_lookup(history->release_index, &key);

    if (release || history->releases->len >= MAX_RELEASES)
        return release;
    release = g_memdup2(&key, sizeof key);
    release->product = g_strdup(key.product);
    release->trigger = g_strdup(key.trigger);
    release->version = g_strdup(key.version);
    g_ptr_array_add(history->releases, release);
    g_hash_table_add(history->release_index, release);
    return release;
}

static struct version *version_of(const struct history *history, const struct release *release)
{
    struct version key = {release->product, release->version, .first_ns = INT64_MAX};
    struct version *version = g_hash_table_lookup(history->versions, &key);

    if (!version) {
        key.startups = g_array_new(false, false, sizeof(double));
        version = g_memdup2(&key, sizeof key);
        g_hash_table_add(history->versions, version);
    }
    return version;
}

void history_count(struct history *history, const struct profile *head)
{
    struct release *release = find_or_add_release(history, head);
    double startup_ns = (double)head->startup_ns;

    if (!release) {
        history->left_out++;
        return;
    }
    release->profiles++;
    release->first_ns = MIN(release->first_ns, head->start_ns);
    release->last_ns = MAX(release->last_ns, head->start_ns);
    if (startup_ns > 0)
        g_array_append_val(version_of(history, release)->startups, startup_ns);
}

static int by_product_and_version(const void *left, const void *right)
{
    const struct version *a = left;
    const struct version *b = right;

    return strcmp(a->product, b->product)
               ?: COMPARE(*a->name != '\0', *b->name != '\0')
                      ?: (a->by_name ? 0 : COMPARE(a->first_ns, b->first_ns))
                             ?: version_compare(a->name, b->name);
}

static void add_startup_times(struct history *history, const struct version *version)
{
    double *times = (double *)version->startups->data;
    size_t count = version->startups->len;

    gsl_sort(times, 1, count);

    struct startup_times row = {version->product, version->name, count,
                                percentile(times, count, 0.5), percentile(times, count, 0.95)};

    g_array_append_val(history->startups, row);
}

/* A product's versions go by their names, or if any name tells nothing, by first appearance. */
static void order_versions(struct history *history)
{
    g_autoptr(GHashTable) unordered = g_hash_table_new(g_str_hash, g_str_equal);
    size_t place = 0;

    for (guint i = 0; i < history->releases->len; i++) {
        const struct release *release = history->releases->pdata[i];
        struct version *version = version_of(history, release);

        version->first_ns = MIN(version->first_ns, release->first_ns);
        if (*release->version && !version_has_order(release->version))
            g_hash_table_add(unordered, release->product);
    }

    g_autoptr(GList) versions = g_hash_table_get_keys(history->versions);

    for (GList *link = versions; link; link = link->next) {
        struct version *version = link->data;

        version->by_name = !g_hash_table_contains(unordered, version->product);
    }
    versions = g_list_sort(versions, by_product_and_version);
    for (GList *link = versions; link; link = link->next) {
        struct version *version = link->data;

        version->place = place++;
        if (version->startups->len > 0)
            add_startup_times(history, version);
    }
}

static int by_series_and_version(const void *left, const void *right, void *history)
{
    const struct release *a = *(struct release *const *)left;
    const struct release *b = *(struct release *const *)right;

    return compare_series(a, b)
               ?: COMPARE(version_of(history, a)->place, version_of(history, b)->place);
}

static int latest_first(const void *left, const void *right)
{
    return COMPARE((*(struct release *const *)right)->last_ns,
                   (*(struct release *const *)left)->last_ns);
}

static size_t profiles_kept(struct release *const *releases, size_t count, size_t per_release)
{
    size_t kept = 0;

    for (size_t i = 0; i < count; i++)
        kept += MIN(releases[i]->profiles, per_release);
    return kept;
}

/* What small releases leave over goes to the large ones. */
static size_t fair_share(struct release *const *releases, size_t count)
{
    size_t share = HISTORY_PROFILES;

    while (share > FEWEST_KEPT_PROFILES && profiles_kept(releases, count, share) > HISTORY_PROFILES)
        share -= share / 32;
    return share;
}

void history_plan(struct history *history, size_t per_release)
{
    struct release **releases = (struct release **)history->releases->pdata;
    size_t count = MIN(history->releases->len, MAX_COMPARED_RELEASES);

    g_ptr_array_sort(history->releases, latest_first);
    per_release = per_release ?: fair_share(releases, count);

    double kept = (double)profiles_kept(releases, count, per_release);

    for (size_t i = 0; i < history->releases->len; i++) {
        double wanted = (double)MIN(releases[i]->profiles, per_release);
        /* Half of the memory goes by profiles, and half equally: few profiles may be large ones. */
        double share = (wanted / kept + 1 / (double)count) / 2;

        if (i < count) {
            releases[i]->kept = observations_new((size_t)(share * OBSERVATIONS_BUDGET),
                                                 wanted / (double)releases[i]->profiles);
        } else {
            history->left_out += releases[i]->profiles;
        }
    }
    order_versions(history);
    g_ptr_array_sort_with_data(history->releases, by_series_and_version, history);
}

struct observations *history_place(const struct history *history, const struct profile *head)
{
    struct release key = key_of(head);
    const struct release *release = g_hash_table_lookup(history->release_index, &key);

    return release && release->kept && observations_want(release->kept, head) ? release->kept
                                                                              : NULL;
}
