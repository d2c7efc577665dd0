/* Prometheus label matchers: product="app",version=~"1\\..*",thread!=io. Braces are optional, and
 * so are quotes round a plain value. A missing label matches as the empty text. */
#ifndef FIELDPROF_PROFILE_SELECTOR_H
#define FIELDPROF_PROFILE_SELECTOR_H

#include "server/profile/error.h"
#include "server/profile/labels.h"

/* One bit of a mask for each. */
#define MAX_MATCHERS 64
#define MAX_SELECTOR_BYTES 16384

/* A regular expression that must match the whole text. For one thread at a time. */
struct pattern;

struct pattern *pattern_new(const char *expression, GError **error);
void pattern_free(struct pattern *pattern);
bool pattern_matches(struct pattern *pattern, const char *text);

/* Fails if any match was given up as too costly, which makes its answer meaningless. */
bool pattern_check(const struct pattern *pattern, GError **error);

typedef struct pattern Pattern;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pattern, pattern_free)

struct matcher {
    char *name;
    char *value;
    struct pattern *pattern; /* NULL where the value is compared as it is */
    bool negated;
    bool lacks_value; /* nothing follows the sign, not even quotes */
};

struct selector {
    size_t count;
    struct matcher matchers[MAX_MATCHERS];
};

/* NULL and blank text select everything. */
struct selector *selector_parse(const char *text, GError **error);
void selector_free(struct selector *selector);

typedef struct selector Selector;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selector, selector_free)

/* Narrows the selector to name=value. Fails only when it is full. */
bool selector_require(struct selector *selector, const char *name, const char *value,
                      GError **error);

bool matcher_matches(const struct matcher *matcher, const char *value);

/* pattern_check() for every matcher. */
bool selector_check(const struct selector *selector, GError **error);

#endif
