/* fieldprof-flush: sends what a spool holds, for products that don't live long enough to. */
#include <dirent.h>
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/base/clock.h"
#include "client/base/variable.h"
#include "client/delivery/sender.h"

#define DEFAULT_TIMEOUT_S 60
#define LONGEST_TIMEOUT_S 86400
#define EXIT_USAGE 2

static const char usage[] =
    "usage: fieldprof-flush [OPTION...]\n"
    "Sends the profiles that wait for one collector.\n"
    "\n"
    "  --url URL          the collector (default: $FIELDPROF_URL)\n"
    "  --key KEY          its upload key (default: $FIELDPROF_KEY)\n"
    "  --product NAME     only this product (default: $FIELDPROF_PRODUCT, else all)\n"
    "  --spool FOLDER     the spool (default: $FIELDPROF_SPOOL, else the user's)\n"
    "  --ca-file FILE     trust only these authorities (default: $FIELDPROF_CA_FILE)\n"
    "  --timeout SECONDS  give up after this long (default: 60)\n"
    "  --quiet            print only errors\n"
    "\n"
    "Profiles that were taken with no URL are sent too if a product or a spool is named.\n"
    "Exits with 0 once nothing is left to send, and with 1 otherwise.\n";

struct request {
    struct delivery_options options;
    uint64_t deadline_ns;
    bool quiet;
    struct upload_report total;
};

static _Noreturn void refuse(const char *why)
{
    if (why)
        fprintf(stderr, "fieldprof-flush: %s\n", why);
    fputs("Try 'fieldprof-flush --help'.\n", stderr);
    exit(EXIT_USAGE);
}

static double parse_timeout(const char *text)
{
    char *rest;
    double seconds = strtod(text, &rest);

    if (*rest || !(seconds > 0 && seconds <= LONGEST_TIMEOUT_S))
        refuse("--timeout takes a number of seconds above 0, up to 86400");
    return seconds;
}

static void parse_arguments(struct request *request, int argc, char **argv)
{
    static const struct option known[] = {
        {"url", required_argument, NULL, 'u'},
        {"key", required_argument, NULL, 'k'},
        {"product", required_argument, NULL, 'p'},
        {"spool", required_argument, NULL, 's'},
        {"ca-file", required_argument, NULL, 'c'},
        {"timeout", required_argument, NULL, 't'},
        {"quiet", no_argument, NULL, 'q'},
        {"help", no_argument, NULL, 'h'},
        {NULL, 0, NULL, 0},
    };
    double timeout_s = DEFAULT_TIMEOUT_S;
    int option;

    while ((option = getopt_long(argc, argv, "hq", known, NULL)) != -1) {
        switch (option) {
        case 'u':
            request->options.url = optarg;
            break;
        case 'k':
            request->options.key = optarg;
            break;
        case 'p':
            request->options.product = optarg;
            break;
        case 's':
            request->options.spool = optarg;
            break;
        case 'c':
            request->options.ca_file = optarg;
            break;
        case 't':
            timeout_s = parse_timeout(optarg);
            break;
        case 'q':
            request->quiet = true;
            break;
        case 'h':
            fputs(usage, stdout);
            exit(EXIT_SUCCESS);
        default:
            refuse(NULL);
        }
    }
    if (optind < argc)
        refuse("takes only options");
    if (!request->options.url || !*request->options.url)
        refuse("no collector: give --url, or set FIELDPROF_URL");
    request->deadline_ns = now_ns() + (uint64_t)(timeout_s * SECOND);
}

static struct settings *make_settings(const struct request *request)
{
    struct delivery_options options = request->options;
    struct settings *settings;

    if (!options.product)
        options.product = "";

    int error = settings_new(&options, &settings);

    if (error)
        refuse(error == -EINVAL ? "the URL must be http:// or https://, and the key one line"
                                : strerror(-error));
    if (!settings->spool_root)
        refuse("no spool: give --spool, or set HOME");
    settings->takes_unaddressed = request->options.product || request->options.spool;
    return settings;
}

/* Takes over `settings`. */
static void flush_product(struct request *request, struct settings *settings)
{
    uint64_t now = now_ns();
    struct upload_report report;

    sender_configure(settings);

    int error =
        now < request->deadline_ns ? sender_flush(request->deadline_ns - now, &report) : -ETIMEDOUT;

    if (error) {
        report = (struct upload_report){.failed = true};
        snprintf(report.why, sizeof report.why, "%s", strerror(-error));
    }
    request->total.delivered += report.delivered;
    request->total.lost += report.lost;
    request->total.left += report.left;
    request->total.failed |= report.failed;
    if (report.why[0] && (report.failed || report.lost || report.left))
        fprintf(stderr, "fieldprof-flush: %s\n", report.why);
}

static void flush_every_product(struct request *request)
{
    struct settings *root = make_settings(request);
    DIR *products = opendir(root->spool_root);
    const struct dirent *entry;

    if (!products && errno != ENOENT) {
        fprintf(stderr, "fieldprof-flush: %s: %s\n", root->spool_root, strerror(errno));
        request->total.failed = true;
    }
    while (products && (entry = readdir(products))) {
        size_t size = strlen(entry->d_name) + 1;

        if (entry->d_name[0] == '.' || size > SETTINGS_FOLDER_NAME_SIZE)
            continue;

        struct settings *settings = make_settings(request);

        memcpy(settings->product_folder, entry->d_name, size);
        flush_product(request, settings);
    }
    if (products)
        closedir(products);
    settings_free(root);
}

int main(int argc, char **argv)
{
    struct request request = {
        .options.url = variable_text("FIELDPROF_URL"),
        .options.key = variable_text("FIELDPROF_KEY"),
        .options.product = variable_text("FIELDPROF_PRODUCT"),
        .options.spool = variable_text("FIELDPROF_SPOOL"),
        .options.ca_file = variable_text("FIELDPROF_CA_FILE"),
    };

    parse_arguments(&request, argc, argv);
    if (variable_is_on("FIELDPROF_DISABLE") || variable_is_on("DO_NOT_TRACK")) {
        if (!request.quiet)
            puts("Nothing sent: FIELDPROF_DISABLE or DO_NOT_TRACK is set.");
        return EXIT_SUCCESS;
    }
    if (request.options.product)
        flush_product(&request, make_settings(&request));
    else
        flush_every_product(&request);
    if (!request.quiet)
        printf("%zu delivered, %zu refused or damaged, %zu still waiting\n",
               request.total.delivered, request.total.lost, request.total.left);
    return request.total.failed || request.total.left ? EXIT_FAILURE : EXIT_SUCCESS;
}
