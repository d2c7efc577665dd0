/* Each operation once: parameters in, a result out. HTTP and the command line are fronts on it. */
#ifndef FIELDPROF_API_API_H
#define FIELDPROF_API_API_H

#include "server/store/store.h"

#include <jansson.h>

enum role {
    ROLE_UPLOAD = 1 << 0,
    ROLE_READ = 1 << 1,
    ROLE_ADMIN = 1 << 2,
    ROLE_ALL = ROLE_UPLOAD | ROLE_READ | ROLE_ADMIN,
};

/* Who asks. Zero or NULL sets no limit. */
struct caller {
    unsigned roles;
    const char *key;     /* the token's public id, recorded on what it uploads */
    const char *product; /* the only product that it may upload */
    uint32_t series_quota;
    /* For what a body may unpack to. An operation that knows no caller's limit has its own. */
    size_t max_unpacked_bytes;
};

struct api_request {
    struct caller caller;
    GHashTable *parameters;   /* name to value, the path's among them; see parameters_new() */
    GBytes *body;             /* or NULL */
    const char *content_type; /* or NULL */
};

/* Either JSON or bytes. */
struct api_reply {
    json_t *json;
    GBytes *bytes;
    const char *content_type; /* of the bytes; static */
    const char *file_name;    /* to download the bytes as; static, or NULL */
};

void api_reply_clear(struct api_reply *reply);

typedef struct api_reply ApiReply;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ApiReply, api_reply_clear)

/* Feeds the check for unknown parameters, the OpenAPI description and the command line's help. */
struct parameter {
    const char *name;
    const char *value_name; /* such as "SELECTOR"; NULL for a switch */
    const char *help;
};

#define MAX_PARAMETER_LISTS 5

struct operation {
    const char *method;
    /* Under /api/v1/ unless it starts with a slash. A last part in braces, as in
     * "profiles/{id}", becomes a parameter. */
    const char *path;
    enum role role;
    bool other_parameters; /* it takes any besides those listed */
    const char *summary;
    const char *body; /* what the body holds; NULL if there is none */
    /* Each list ends with a zeroed entry. */
    const struct parameter *parameters[MAX_PARAMETER_LISTS];
    bool (*run)(struct store *store, const struct api_request *request, struct api_reply *reply,
                GError **error);
};

/* Each list ends with a zeroed entry. */
extern const struct operation query_operations[];
extern const struct operation format_operations[];
extern const struct operation symbol_operations[];
extern const struct operation analysis_operations[];
extern const struct operation access_operations[];
extern const struct operation sql_operations[];
extern const struct operation admin_operations[];
extern const struct operation sampling_operations[];

/* Every list above, then NULL. */
extern const struct operation *const all_operations[];

/* A table that owns its names and values. */
GHashTable *parameters_new(void);
/* Of NULL, an empty one. */
GHashTable *parameters_copy(GHashTable *parameters);
void parameters_set(GHashTable *parameters, const char *name, const char *value);

/* Finds the operation for a path as struct operation writes it, adding any part in braces to
 * `parameters`. */
const struct operation *api_find(const char *method, const char *path, GHashTable *parameters,
                                 GError **error);

/* Checks the caller's role and the parameters' names, and runs the operation. Any thread. */
bool api_run(const struct operation *operation, struct store *store,
             const struct api_request *request, struct api_reply *reply, GError **error);

#endif
