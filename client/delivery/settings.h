/* Where one product's profiles wait, and where they go. */
#ifndef FIELDPROF_CLIENT_DELIVERY_SETTINGS_H
#define FIELDPROF_CLIENT_DELIVERY_SETTINGS_H

#include "client/delivery/delivery.h"

#define SETTINGS_VARIABLE_LIMIT 16
#define SETTINGS_FOLDER_NAME_SIZE 64

/* Holds the profiles that were taken with no URL, until the product is given one. */
#define SETTINGS_UNADDRESSED_FOLDER "unaddressed"

struct settings {
    char *endpoint; /* the URL to post to, or NULL */
    char *product;
    char *key;
    char *ca_file;
    char *spool_root; /* absolute, or NULL where there is no place for a spool */
    char product_folder[SETTINGS_FOLDER_NAME_SIZE];
    char collector_folder[SETTINGS_FOLDER_NAME_SIZE];
    bool takes_unaddressed;
    uint64_t spool_bytes;
    /* All of the environment that the network libraries get to see. Ends with NULL. */
    char *variables[SETTINGS_VARIABLE_LIMIT + 1];
    void (*on_limits)(void);
    /* For the sender, which keeps replaced settings while they are in use. */
    struct settings *older;
};

/* Reads the environment and the working directory. Returns 0, -ENOMEM, or -EINVAL for a URL that is
 * not HTTP or HTTPS, or a key of several lines. */
int settings_new(const struct delivery_options *options, struct settings **out);

void settings_free(struct settings *settings);

/* The value that `name` had when the settings were made, or NULL. */
const char *settings_variable(const struct settings *settings, const char *name);

#endif
