#include "client/delivery/settings.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "client/base/variable.h"

#define DEFAULT_SPOOL_BYTES (32u << 20)
#define READABLE_NAME_LIMIT 40
#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

/* SSLKEYLOGFILE is left out on purpose. */
static const char *const network_variables[] = {
    "http_proxy",      "https_proxy", "HTTPS_PROXY",   "all_proxy",    "ALL_PROXY",
    "no_proxy",        "NO_PROXY",    "SSL_CERT_FILE", "SSL_CERT_DIR", "OPENSSL_CONF",
    "OPENSSL_MODULES", "LOCALDOMAIN", "RES_OPTIONS",
};
#define NETWORK_VARIABLE_COUNT (sizeof network_variables / sizeof *network_variables)
_Static_assert(NETWORK_VARIABLE_COUNT <= SETTINGS_VARIABLE_LIMIT,
               "settings.variables is too short");

static bool is_set(const char *text)
{
    return text && *text;
}

/* Sets `*failed` if memory runs out, so that a run of copies needs one check. */
__attribute__((format(printf, 2, 3))) static char *new_text(bool *failed, const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0) {
        text = NULL;
        *failed = true;
    }
    va_end(arguments);
    return text;
}

/* The host may change its directory later. */
static char *new_absolute_path(bool *failed, const char *path)
{
    char *directory = path[0] == '/' ? NULL : getcwd(NULL, 0);
    char *absolute =
        new_text(failed, "%s%s%s", directory ? directory : "", directory ? "/" : "", path);

    free(directory);
    return absolute;
}

static char *new_spool_root(bool *failed, const char *chosen)
{
    if (is_set(chosen))
        return new_absolute_path(failed, chosen);

    const char *state = secure_getenv("XDG_STATE_HOME");
    const char *home = secure_getenv("HOME");

    if (state && state[0] == '/')
        return new_text(failed, "%s/fieldprof", state);
    if (home && home[0] == '/')
        return new_text(failed, "%s/.local/state/fieldprof", home);
    return NULL;
}

/* The hash keeps any two texts apart, and keeps us out of folders that aren't ours. */
static void name_folder(char name[SETTINGS_FOLDER_NAME_SIZE], const char *readable,
                        const char *text)
{
    size_t length = strspn(readable, PLAIN_CHARACTERS);

    snprintf(name, SETTINGS_FOLDER_NAME_SIZE, "%.*s_%016" PRIx64,
             (int)(length < READABLE_NAME_LIMIT ? length : READABLE_NAME_LIMIT), readable,
             (uint64_t)XXH64(text, strlen(text), 0));
}

/* A value that was read from a file often ends in a line break. */
static int length_without_last(const char *text, const char *characters)
{
    size_t length = strlen(text);

    while (length && strchr(characters, text[length - 1]))
        length--;
    return (int)length;
}

static bool starts_with(const char *text, const char *start)
{
    return strncasecmp(text, start, strlen(start)) == 0;
}

/* What to put before the URL. NULL if its scheme is none that a collector speaks. */
static const char *missing_scheme(const char *url)
{
    if (strstr(url, "://"))
        return starts_with(url, "http://") || starts_with(url, "https://") ? "" : NULL;
    return starts_with(url, "localhost:") || starts_with(url, "127.0.0.1:") ? "http://"
                                                                            : "https://";
}

static const char *after_spaces(const char *text)
{
    return text ? text + strspn(text, SPACES) : "";
}

static void copy_variables(bool *failed, struct settings *settings)
{
    size_t count = 0;

    for (size_t i = 0; i < NETWORK_VARIABLE_COUNT; i++) {
        const char *value = secure_getenv(network_variables[i]);

        if (is_set(value))
            settings->variables[count++] = new_text(failed, "%s=%s", network_variables[i], value);
    }
}

int settings_new(const struct delivery_options *options, struct settings **out)
{
    const char *url = after_spaces(options->url);
    const char *key = after_spaces(options->key);
    int key_length = length_without_last(key, SPACES);

    if (strcspn(key, "\r\n") < (size_t)key_length || !missing_scheme(url))
        return -EINVAL;

    struct settings *settings = calloc(1, sizeof *settings);
    bool failed = false;

    if (!settings)
        return -ENOMEM;
    settings->spool_root = new_spool_root(&failed, options->spool);
    settings->spool_bytes = options->spool_bytes ? options->spool_bytes : DEFAULT_SPOOL_BYTES;
    settings->on_limits = options->on_limits;
    settings->takes_unaddressed = true;
    settings->product = new_text(&failed, "%s", options->product);
    if (*key)
        settings->key = new_text(&failed, "%.*s", key_length, key);
    if (is_set(options->ca_file))
        settings->ca_file = new_absolute_path(&failed, options->ca_file);
    if (*url) {
        settings->endpoint = new_text(&failed, "%s%.*s/api/v1/profiles", missing_scheme(url),
                                      length_without_last(url, "/" SPACES), url);
        copy_variables(&failed, settings);
    }
    if (failed) {
        settings_free(settings);
        return -ENOMEM;
    }

    name_folder(settings->product_folder, options->product, options->product);
    if (settings->endpoint)
        name_folder(settings->collector_folder, "collector", settings->endpoint);
    else
        memcpy(settings->collector_folder, SETTINGS_UNADDRESSED_FOLDER,
               sizeof SETTINGS_UNADDRESSED_FOLDER);
    *out = settings;
    return 0;
}

void settings_free(struct settings *settings)
{
    if (!settings)
        return;
    for (size_t i = 0; i < SETTINGS_VARIABLE_LIMIT; i++)
        free(settings->variables[i]);
    free(settings->endpoint);
    free(settings->product);
    free(settings->key);
    free(settings->ca_file);
    free(settings->spool_root);
    free(settings);
}

const char *settings_variable(const struct settings *settings, const char *name)
{
    size_t length = strlen(name);

    for (char *const *variable = settings->variables; *variable; variable++)
        if (strncmp(*variable, name, length) == 0 && (*variable)[length] == '=')
            return *variable + length + 1;
    return NULL;
}
