/* An operator's operations: deleting, checking and rebuilding. */
#include "server/api/request.h"

/* An unset shell variable must not widen what is deleted. */
static bool check_for_blanks(const struct api_request *request, const struct selector *selector,
                             GError **error)
{
    static const char *const narrowing[] = {"q", "from", "until", "profile"};

    for (size_t i = 0; i < G_N_ELEMENTS(narrowing); i++)
        if (!request_check_filled(request, narrowing[i], error))
            return false;
    for (size_t i = 0; i < selector->count; i++)
        if (selector->matchers[i].lacks_value)
            return refuse(error, ERROR_BAD_INPUT,
                          "the selector gives %.100s no value; write \"\" to mean none",
                          selector->matchers[i].name);
    return true;
}

static bool run_delete(struct store *store, const struct api_request *request,
                       struct api_reply *reply, GError **error)
{
    g_autoptr(Question) question = question_new(store, request, error);
    bool all = false;
    bool dry_run = false;
    size_t count = 0;

    if (!question || !request_switch(request, "all", &all, error) ||
        !request_switch(request, "dry_run", &dry_run, error))
        return false;
    if (!all && !check_for_blanks(request, question->selector, error))
        return false;

    const struct selection *selection = &question->selection;

    if (!all && !dry_run && !selection->selector->count && !selection->from_ns &&
        !selection->until_ns && !selection->profile)
        return refuse(error, ERROR_BAD_INPUT,
                      "that selects every profile; give a selector or a time, or say `all`");
    if (dry_run && !query_count(question->snapshot, selection, &count, error))
        return false;
    /* An open snapshot would keep the deleted rows in the write-ahead log. */
    g_clear_pointer(&question->snapshot, snapshot_free);
    if (!dry_run && !store_delete(store, selection, &count, error))
        return false;
    reply->json = json_pack("{sI sI}", "selected", (json_int_t)count, "deleted",
                            (json_int_t)(dry_run ? 0 : count));
    return true;
}

static bool run_check(struct store *store, const struct api_request *request,
                      struct api_reply *reply, GError **error)
{
    g_autoptr(Snapshot) snapshot = store_snapshot(store, error);
    size_t profiles = 0;

    (void)request;
    if (!snapshot)
        return false;

    g_autoptr(GPtrArray) problems = snapshot_check(snapshot, &profiles);
    json_t *list = json_array();

    for (guint i = 0; i < problems->len; i++)
        json_array_append_new(list, json_string(problems->pdata[i]) ?: json_string("damaged text"));
    reply->json = json_pack("{sI so}", "profiles", (json_int_t)profiles, "problems", list);
    return true;
}

static bool run_rebuild(struct store *store, const struct api_request *request,
                        struct api_reply *reply, GError **error)
{
    (void)request;
    reply->json = store_rebuild(store, error) ? json_object() : NULL;
    return reply->json;
}

static const struct parameter delete_parameters[] = {
    {"q", "SELECTOR", "Label matchers, such as install=ID or upload_key=ID"},
    {"from", "TIME", "Profiles that start at this time or later"},
    {"until", "TIME", "Profiles that start before this time"},
    {"profile", "ID", "Only this profile"},
    {"all", NULL, "Allow a selection of every profile"},
    {"dry_run", NULL, "Only count the profiles"},
    {0},
};

const struct operation admin_operations[] = {
    {
        .method = "DELETE",
        .path = "profiles",
        .role = ROLE_ADMIN,
        .summary = "Delete the selected profiles whole, with all that only they used",
        .parameters = {delete_parameters},
        .run = run_delete,
    },
    {
        .method = "GET",
        .path = "check",
        .role = ROLE_ADMIN,
        .summary = "Read the whole database, and list what is wrong with it",
        .run = run_check,
    },
    {
        .method = "POST",
        .path = "rebuild",
        .role = ROLE_ADMIN,
        .summary = "Make the rollups anew from the profiles",
        .run = run_rebuild,
    },
    {0},
};
