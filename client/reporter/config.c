#include "client/reporter/config.h"

#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "client/base/clock.h"
#include "client/base/variable.h"
#include "client/delivery/spool.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* A variable, the range of its values, and its default. */
struct setting {
    const char *variable;
    double low;
    double high;
    double usual;
    const char *fault;
};

#define SETTING(name, low, high, usual)                                                            \
    (&(const struct setting){"FIELDPROF_" name, low, high, usual,                                  \
                             "FIELDPROF_" name ", or its option, must be a number from " #low      \
                             " to " #high})

static bool read_switch(int32_t option, const char *name, bool usual)
{
    if (option)
        return option != FIELDPROF_OFF;
    return variable_text(name) ? variable_is_on(name) : usual;
}

/* The host's locale may write a comma for the point. glibc allocates nothing for "C". */
static bool parse_number(const char *text, double *number)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    char *rest;

    *number = strtod_l(text, &rest, plain);
    freelocale(plain);
    return rest != text && !rest[strspn(rest, SPACES)];
}

static double read_number(struct start_request *request, double option,
                          const struct setting *setting)
{
    const char *text = variable_text(setting->variable);
    double number = option == FIELDPROF_OFF ? 0 : option;
    bool is_number = true;

    if (!option && !text)
        return setting->usual;
    if (!option)
        is_number = parse_number(text, &number);
    if (is_number && number >= setting->low && number <= setting->high)
        return number;
    request->fault = setting->fault;
    return setting->usual;
}

static uint64_t read_duration(struct start_request *request, int32_t option,
                              const struct setting *setting)
{
    return (uint64_t)(read_number(request, option, setting) * MILLISECOND);
}

/* The user of `fieldprof run` outranks the host. */
static const char *read_text(const struct start_request *request, const char *option,
                             const char *name)
{
    const char *value = variable_text(name);

    return option && *option && !(value && request->config.is_under_run) ? option : value;
}

static enum fieldprof_process read_process(struct start_request *request, int32_t option)
{
    static const char *const kinds[] = {"main",    "renderer", "gpu",    "network",
                                        "utility", "worker",   "plugin", "other"};
    const char *name = "FIELDPROF_PROCESS";
    size_t kind = FIELDPROF_PROCESS_MAIN;

    if (option || variable_text(name))
        kind = option ? (size_t)option : variable_choice(name, kinds, COUNT(kinds));
    if (kind && kind <= COUNT(kinds))
        return kind;
    request->fault = "FIELDPROF_PROCESS, or its option, must be main, renderer, gpu, network, "
                     "utility, worker, plugin or other";
    return FIELDPROF_PROCESS_MAIN;
}

static void read_sampling(struct start_request *request, const struct fieldprof_options *options)
{
    struct config *config = &request->config;
    double usual_duty = config->is_under_run ? 1 : 0.02;

    config->hz = read_number(request, options->hz, SETTING("HZ", 0, 10000, 100));
    config->duty = read_number(request, options->duty, SETTING("DUTY", 0, 1, usual_duty));
    config->startup_ns =
        read_duration(request, options->startup_ms, SETTING("STARTUP_MS", 0, 86400000, 30000));
    config->window_ns =
        read_duration(request, options->window_ms, SETTING("WINDOW_MS", 0, 86400000, 30000));
    for (size_t kind = 0; kind < FIELDPROF_PROCESS_KINDS; kind++) {
        double own = options->process_fraction[kind];

        config->fractions[kind] =
            read_number(request, own ? own : options->fraction, SETTING("FRACTION", 0, 1, 1));
    }
    config->sees_waits = read_switch(options->blocked, "FIELDPROF_BLOCKED", true);
}

static void read_destination(struct start_request *request, const struct fieldprof_options *options)
{
    struct delivery_options *delivery = &request->delivery;

    delivery->url = read_text(request, options->url, "FIELDPROF_URL");
    delivery->key = read_text(request, options->key, "FIELDPROF_KEY");
    delivery->spool = read_text(request, options->spool, "FIELDPROF_SPOOL");
    delivery->ca_file = read_text(request, options->ca_file, "FIELDPROF_CA_FILE");
    delivery->spool_bytes = (uint64_t)read_number(request, (double)options->spool_bytes,
                                                  SETTING("SPOOL_BYTES", 1, 1e18, 0));
    delivery->parent_descriptor = (int)read_number(request, options->parent_descriptor,
                                                   SETTING("DESCRIPTOR", 0, 2147483647, -1));
    if (options->parent_descriptor == FIELDPROF_OFF)
        delivery->parent_descriptor = -1;
}

static int import_options(struct fieldprof_options *ours, const struct fieldprof_options *theirs)
{
    const unsigned char *bytes = (const unsigned char *)theirs;

    if (theirs->size < sizeof theirs->size)
        return -EINVAL;
    for (size_t i = offsetof(struct fieldprof_options, reserved); i < theirs->size; i++)
        if (bytes[i])
            return -E2BIG;
    memcpy(ours, theirs, least(theirs->size, sizeof *ours));
    return 0;
}

int config_read(const struct fieldprof_options *options, struct start_request *request)
{
    struct fieldprof_options given = {0};
    struct config *config = &request->config;
    const char *run_folder = variable_text("FIELDPROF_RUN");
    int error = options ? import_options(&given, options) : 0;

    *request = (struct start_request){.config.is_under_run = run_folder != NULL};
    if (error) {
        request->fault = "the options' size is unset, or they are newer than this library";
        return error;
    }
    if (run_folder) {
        read_sampling(request, &(struct fieldprof_options){0});
        request->delivery = (struct delivery_options){
            .spool = run_folder, .spool_bytes = SPOOL_UNLIMITED, .parent_descriptor = -1};
    } else {
        read_sampling(request, &given);
        read_destination(request, &given);
        config->requires_consent =
            read_switch(given.require_consent, "FIELDPROF_REQUIRE_CONSENT", false);
    }
    config->process = read_process(request, given.process);
    config->is_disabled =
        variable_is_on("FIELDPROF_DISABLE") || (!run_folder && variable_is_on("DO_NOT_TRACK"));
    request->delivery.product = read_text(request, given.product, "FIELDPROF_PRODUCT");
    if (!request->delivery.product)
        request->delivery.product = program_invocation_short_name;
    request->version = read_text(request, given.version, "FIELDPROF_VERSION");
    request->channel = read_text(request, given.channel, "FIELDPROF_CHANNEL");
    request->process_name = read_text(request, given.process_name, "FIELDPROF_PROCESS_NAME");
    /* All of a run's programs are one product. */
    if (run_folder && !request->process_name)
        request->process_name = program_invocation_short_name;
    request->labels = variable_text("FIELDPROF_LABELS");
    return request->fault ? -EINVAL : 0;
}
