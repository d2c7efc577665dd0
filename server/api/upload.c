#include "server/api/upload.h"

#include "server/profile/time_text.h"

#include <string.h>

/* An upload can't arrive before it was sent, but a slow link can make it this late. */
#define MAX_EARLY_NS (2 * NS_PER_SECOND)
#define MAX_TRANSIT_NS (300 * NS_PER_SECOND)
/* 2000-01-01. An earlier time comes from a clock that was not yet set. */
#define EARLIEST_REAL_NS (INT64_C(946684800) * NS_PER_SECOND)

/* The sender's clock may also have been set between taking the profile and sending it. Then only
 * a time that can't be true shows it, and the profile is dated as if it had just ended. */
static void correct_clock(struct profile *profile, int64_t send_ns, int64_t now_ns)
{
    __int128_t lag = send_ns ? (__int128_t)now_ns - send_ns : 0;
    __int128_t start = profile->start_ns + (lag < -MAX_EARLY_NS || lag > MAX_TRANSIT_NS ? lag : 0);

    if (start < EARLIEST_REAL_NS || start > now_ns + MAX_TRANSIT_NS)
        start = now_ns - MIN(profile->duration_ns, NS_PER_DAY);
    profile->start_ns = (int64_t)start;
}

static bool check_product(const struct labels *labels, const struct caller *caller, GError **error)
{
    const char *product = labels_get(labels, "product");

    return !caller->product || !*product || strcmp(product, caller->product) == 0 ||
           refuse(error, ERROR_FORBIDDEN, "this key is for the product \"%s\", not \"%.100s\"",
                  caller->product, product);
}

/* A lane's labels hide the profile's, so they are held to the same rules. */
static bool apply_caller(struct profile *profile, const struct caller *caller, GError **error)
{
    for (guint i = 0; i < profile->lanes->len; i++) {
        struct lane *lane = profile->lanes->pdata[i];

        labels_set(&lane->labels, LABEL_UPLOAD_KEY, NULL);
        if (!check_product(&lane->labels, caller, error))
            return false;
    }
    if (!check_product(&profile->labels, caller, error))
        return false;
    if (caller->product)
        labels_set(&profile->labels, "product", caller->product);
    labels_set(&profile->labels, LABEL_UPLOAD_KEY, caller->key);
    return true;
}

static void give_id(struct profile *profile, const char *id, guint index)
{
    static const struct profile_id none;

    if (!id || memcmp(&profile->id, &none, sizeof none) != 0)
        return;

    g_autofree char *numbered = index ? g_strdup_printf("%s\n%u", id, index) : NULL;

    profile->id = profile_id_from_text(numbered ?: id);
}

bool upload_prepare(struct import *import, const struct upload_details *details,
                    const struct caller *caller, GError **error)
{
    int64_t now_ns = time_now_ns();

    for (guint i = 0; i < import->profiles->len; i++) {
        struct profile *profile = import->profiles->pdata[i];

        give_id(profile, details->id, i);
        if (details->time_ns)
            profile->start_ns = details->time_ns;
        else if (import->from_reporter)
            correct_clock(profile, import->send_ns, now_ns);
        if (!import->from_reporter && !*labels_get(&profile->labels, "trigger"))
            labels_set(&profile->labels, "trigger", "import");
        labels_merge(&profile->labels, details->labels);
        if (!apply_caller(profile, caller, error))
            return false;
    }
    return true;
}

static json_t *describe_upload(const struct import *import, const struct add_counts *counts)
{
    json_t *reply = json_pack("{sIsI}", "stored", (json_int_t)counts->stored, "duplicates",
                              (json_int_t)counts->duplicates);
    json_t *notes = import->notes->len ? json_array() : NULL;

    for (guint i = 0; i < import->notes->len; i++)
        json_array_append_new(notes, json_string(import->notes->pdata[i]));
    if (notes)
        json_object_set_new(reply, "notes", notes);
    return reply;
}

json_t *upload_store(struct store *store, const struct import *import, const struct caller *caller,
                     GError **error)
{
    struct add_counts counts = {0};

    if (import->profiles->len > 0 &&
        !store_add(store, (struct profile *const *)import->profiles->pdata, import->profiles->len,
                   caller->series_quota, &counts, error))
        return NULL;
    return describe_upload(import, &counts);
}
