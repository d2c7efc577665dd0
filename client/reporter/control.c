#include "client/reporter/control.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/base/random.h"
#include "client/base/variable.h"
#include "client/base/wakeup.h"
#include "client/markers/hooks.h"
#include "client/profile/generated_code.h"
#include "client/profile/labels.h"
#include "client/reporter/lifetime.h"
#include "client/reporter/reporter.h"
#include "client/reporter/run_notes.h"
#include "client/reporter/wishes.h"
#include "client/sampler/handler.h"
#include "client/sampler/threads.h"

enum consent {
    CONSENT_UNASKED,
    CONSENT_YES,
    CONSENT_NO
};

/* Guards all below, and the host's side of the wishes. The reporter's threads never take it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static enum consent consent;
static bool is_started;
static bool is_provisional; /* started by preloading or inherited, so that the host still may */
static bool is_fresh_child; /* forked, and its kind not yet given */
static bool has_delivery;
static int parent_descriptor = -1;
static ino_t parent_inode;

static bool may_report(void)
{
    bool has_consent =
        consent == CONSENT_UNASKED ? !wishes.config.requires_consent : consent == CONSENT_YES;

    return is_started && !wishes.config.is_disabled && (has_consent || wishes.config.is_under_run);
}

static ino_t inode_of(int descriptor)
{
    struct stat status;

    return descriptor >= 0 && fstat(descriptor, &status) == 0 ? status.st_ino : 0;
}

/* The calling thread starts the timers itself, since the reporter's may have to wait for a core. */
static int turn_on(enum beginning beginning)
{
    if (wishes.is_on || !may_report() || wishes.config.hz <= 0 ||
        wishes.draw >= wishes.config.fractions[wishes.process])
        return 0;

    /* The host may have given the number to a file that we mustn't hold open. */
    int error =
        reporter_launch(inode_of(parent_descriptor) == parent_inode ? parent_descriptor : -1);

    if (error)
        return error;
    delivery_launch();
    wishes.beginning = wishes.has_reported ? BEGINNING_LATER : beginning;
    wishes.began = moment_now();
    wishes.manual_until_ns = 0;
    wishes.is_held_back = false;
    if (wishes.startup_done_ns)
        wishes.startup_until_ns = 0;
    lifetime_hook();

    bool can_signal = handler_install();

    threads_announce();
    if (wishes_startup_is_open(wishes.began.time_ns) || wishes.config.duty == 1) {
        markers_record(true);
        threads_set_period(can_signal ? period_of(wishes.config.hz) : 0);
    }
    wishes.is_on = true;
    wakeup_send();
    return 0;
}

static void open_startup(void)
{
    wishes.startup_until_ns = wishes.config.startup_ns ? now_ns() + wishes.config.startup_ns : 0;
    wishes.startup_done_ns = 0;
}

static void on_limits(void)
{
    wishes.limits_changed = true;
    wakeup_send();
}

static void free_locks_in_child(void)
{
    int saved_errno = errno;

    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    generated_code_after_fork();
    random_seed();
    threads_after_fork();
    labels_after_fork();
    errno = saved_errno;
}

/* The public functions take these locks even where the reporter is off, or not yet started. The
 * priority puts this before the constructors that start it. */
__attribute__((constructor(101))) static void guard_locks(void)
{
    pthread_atfork(generated_code_before_fork, generated_code_after_fork, free_locks_in_child);
}

/* The child keeps to its parent's startup window, so that a server which forks for each request
 * isn't sampled all the time. */
static void resume_in_child(void)
{
    is_provisional = is_fresh_child = is_started;
    wishes.has_reported = false;
    wishes.draw = random_share(random_next());
    turn_on(BEGINNING_FORK);
}

static void set_labels(const struct start_request *request)
{
    labels_set_built_in("product", request->delivery.product);
    labels_set_built_in("version", request->version);
    labels_set_built_in("channel", request->channel);
    labels_set_built_in("process_name", request->process_name);
    wishes.process = request->config.process;
}

static int set_environment_labels(struct start_request *request)
{
    int error = request->labels ? labels_set_lines(request->labels) : 0;

    if (error)
        request->fault =
            "FIELDPROF_LABELS must have up to 32 lines of NAME=VALUE, with no built-in "
            "name, no name over 63 bytes and no value over 255";
    return error;
}

static int configure(struct start_request *request)
{
    request->delivery.on_limits = on_limits;
    set_labels(request);

    int error = set_environment_labels(request);

    if (error)
        return error;
    error = delivery_start(&request->delivery);
    if (error) {
        request->fault = "the URL must be HTTP or HTTPS, the key one line, and the parent's "
                         "descriptor from fieldprof_child_descriptor()";
        return error;
    }
    has_delivery = true;
    wishes.config = request->config;
    parent_descriptor = request->delivery.parent_descriptor;
    parent_inode = inode_of(parent_descriptor);
    if (request->config.is_under_run)
        run_notes_start(request->delivery.spool);
    else if (consent == CONSENT_NO)
        delivery_set_consent(false);
    return 0;
}

static int start(struct start_request *request, enum beginning beginning)
{
    /* A thread's descriptors are settled when it starts. */
    bool needs_new_thread = request->delivery.parent_descriptor >= 0;

    if (!reporter_ask(REQUEST_DISCARD | (needs_new_thread ? REQUEST_QUIT : 0)))
        return -EBUSY;
    is_started = false;

    int error = configure(request);

    if (error)
        return error;
    is_started = true;
    if (wishes.config.is_disabled)
        return 0;
    random_seed();
    labels_describe_process();
    markers_start();
    lifetime_watch(resume_in_child);
    wishes.draw = random_share(random_next());
    open_startup();
    error = turn_on(beginning);
    is_started = !error;
    return error;
}

static void explain(int error, const struct start_request *request)
{
    if (error && (variable_is_on("FIELDPROF_DEBUG") || request->config.is_under_run))
        dprintf(STDERR_FILENO, "fieldprof: not profiling: %s\n",
                request->fault ? request->fault : strerrordesc_np(-error));
}

static void displace_preloaded_copy(void)
{
    __typeof__(fieldprof_preload_yield_) *yield = dlsym(RTLD_DEFAULT, "fieldprof_preload_yield_");

    if (yield)
        yield(&lock);
    else
        dlerror();
}

int control_start(const struct fieldprof_options *options)
{
    struct start_request request;
    int error = config_read(options, &request);

    if (!error)
        displace_preloaded_copy();
    pthread_mutex_lock(&lock);
    if (!error && is_started && wishes.config.is_under_run) {
        /* The host may have cleared the environment, and with it what `run` said. */
        if (request.config.is_under_run) {
            set_labels(&request);
            set_environment_labels(&request);
        }
    } else if (!error) {
        error = is_started && !is_provisional ? -EALREADY : start(&request, BEGINNING_FIRST_START);
        is_provisional = is_fresh_child = false;
    }
    pthread_mutex_unlock(&lock);
    explain(error, &request);
    return error;
}

void control_preload(void)
{
    struct start_request request;
    int error = config_read(NULL, &request);

    pthread_mutex_lock(&lock);
    if (!error && !is_started) {
        error = start(&request, BEGINNING_PRELOAD);
        is_provisional = true;
    }
    pthread_mutex_unlock(&lock);
    explain(error, &request);
}

void control_yield(const void *asker)
{
    if (asker == &lock)
        return;
    pthread_mutex_lock(&lock);
    wishes.is_yielding = true;
    reporter_ask(wishes.config.is_under_run ? REQUEST_FINISH : REQUEST_DISCARD);
    wishes.is_yielding = false;
    if (is_started)
        delivery_exiting();
    lifetime_unhook();
    is_started = false;
    pthread_mutex_unlock(&lock);
}

int control_stop(unsigned timeout_ms)
{
    uint64_t deadline_ns = now_ns() + timeout_ms * MILLISECOND;
    int error = 0;

    pthread_mutex_lock(&lock);
    if (is_started && !wishes.config.is_under_run) {
        error = reporter_ask(REQUEST_FINISH) ? 0 : -ETIMEDOUT;
        if (!error && may_report())
            error = delivery_stop((excess(deadline_ns, now_ns()) + MILLISECOND - 1) / MILLISECOND);
        else
            delivery_exiting();
        is_started = false;
    }
    pthread_mutex_unlock(&lock);
    return error;
}

void control_set_consent(bool given)
{
    pthread_mutex_lock(&lock);
    consent = given ? CONSENT_YES : CONSENT_NO;
    if (has_delivery && !wishes.config.is_under_run) {
        delivery_set_consent(given);
        if (given) {
            turn_on(BEGINNING_CONSENT);
        } else {
            reporter_ask(REQUEST_DISCARD);
            labels_renew_run();
        }
    }
    pthread_mutex_unlock(&lock);
}

/* The first kind that a forked child is given makes it a process in its own right, as a zygote's
 * children are, with a startup window of its own. */
static int change_process(enum fieldprof_process kind)
{
    /* What the process did before it knew its kind is left as unsampled time. */
    bool is_starting = !wishes.has_reported && (is_fresh_child || wishes_startup_is_open(now_ns()));

    if (!reporter_ask(is_starting ? REQUEST_DISCARD : REQUEST_FINISH))
        return -EBUSY;
    wishes.process = kind;
    wishes.draw = random_share(random_next());
    if (is_fresh_child)
        open_startup();
    is_fresh_child = false;
    return turn_on(wishes.config.requires_consent ? BEGINNING_CONSENT : BEGINNING_FIRST_START);
}

int control_set_process(enum fieldprof_process kind, const char *name)
{
    int error = 0;

    if (kind < FIELDPROF_PROCESS_MAIN || kind > FIELDPROF_PROCESS_OTHER)
        return -EINVAL;
    pthread_mutex_lock(&lock);
    if (!is_started)
        error = -ESRCH;
    else if (wishes.config.is_under_run)
        wishes.process = kind;
    else if (kind != wishes.process || is_fresh_child)
        error = change_process(kind);
    if (!error)
        labels_set_built_in("process_name", name);
    pthread_mutex_unlock(&lock);
    return error;
}

int control_child_descriptor(void)
{
    pthread_mutex_lock(&lock);

    int descriptor = may_report() ? delivery_open_channel() : -ESRCH;

    pthread_mutex_unlock(&lock);
    return descriptor;
}
