/* Hosts that call the reporter at awkward moments. */
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/fieldprof.h"
#include "tests/hosts/programs/host.h"

#define AFTERWARDS COMPLETE ".*;afterwards;.*work$"

NAMED_FRAME static void afterwards(void)
{
    work_while_running();
    KEEP_FRAME();
}

static void repeat_for_a_while(void (*step)(void))
{
    for (uint64_t end = milliseconds() + 200; milliseconds() < end;)
        step();
}

static void *repeat_in_thread(void *step)
{
    repeat_for_a_while(step);
    return NULL;
}

static void race(void (*one)(void), void (*other)(void))
{
    pthread_t thread = start_thread(repeat_in_thread, other);

    repeat_for_a_while(one);
    join(thread);
}

static void restart(void)
{
    errno = EDOM;
    fieldprof_stop(1);

    int result = fieldprof_start(NULL);

    CHECK((result == 0 || result == -EALREADY) && errno == EDOM);
    work();
}

static void call_everything(void)
{
    static char code[64];

    errno = EDOM;
    fieldprof_set_label("scene", "menu");
    fieldprof_set_thread(FIELDPROF_THREAD_WORKER, "caller");
    fieldprof_sample_now(1);
    fieldprof_code_add(code, sizeof code, "generated");
    fieldprof_idle_begin();
    FIELDPROF_MARK_STACK("test", "mark");
    fieldprof_idle_end();
    fieldprof_code_remove(code);
    fieldprof_startup_done();
    CHECK(errno == EDOM);
}

static void *call_in_thread(void *unused)
{
    call_everything();
    work();
    return unused;
}

static void call_from_new_thread(void)
{
    join(start_thread(call_in_thread, NULL));
}

HOST(restarts_from_two_threads, .shows = AFTERWARDS, .calls_reporter = true)
{
    race(restart, restart);
    restart();
    afterwards();
}

HOST(restarts_under_callers, .shows = AFTERWARDS, .calls_reporter = true)
{
    race(restart, call_from_new_thread);
    afterwards();
}

static void set_same_user(void)
{
    CHECK(setresuid(-1, geteuid(), -1) == 0);
}

HOST(restarts_while_changing_user, .shows = AFTERWARDS, .calls_reporter = true)
{
    race(restart, set_same_user);
    afterwards();
}

static void change_mind(void)
{
    fieldprof_set_consent(0);
    work();
    fieldprof_set_consent(1);
    work_for(3);
}

HOST(changes_consent_under_callers, .shows = AFTERWARDS, .calls_reporter = true)
{
    race(change_mind, call_from_new_thread);
    afterwards();
}

static void call_and_restart(void)
{
    call_everything();
    restart();
}

static void fork_a_caller(void)
{
    CHECK(await_child(start_child(call_and_restart)) == 0);
}

HOST(forks_under_callers, .shows = AFTERWARDS, .calls_reporter = true)
{
    race(fork_a_caller, call_and_restart);
    afterwards();
}

static void *call_while_cancelled(void *returned)
{
    pthread_cancel(pthread_self());
    call_and_restart();
    fieldprof_set_consent(0);
    fieldprof_set_consent(1);
    *(bool *)returned = true;
    pthread_testcancel();
    return NULL;
}

static void cancel_a_caller(void)
{
    bool returned = false;

    CHECK(join(start_thread(call_while_cancelled, &returned)) == PTHREAD_CANCELED);
    CHECK(returned);
}

HOST(cancels_callers, .shows = AFTERWARDS, .calls_reporter = true)
{
    repeat_for_a_while(cancel_a_caller);
    afterwards();
}

HOST(exits_under_callers, .calls_reporter = true)
{
    work_while_running();
    hammer_for_ever(1, call_everything);
    hammer_for_ever(1, restart);
    work_for(20);
}

HOST(stops_while_an_upload_hangs, .network = "upload hangs", .calls_reporter = true)
{
    work_while_running();
    fieldprof_stop(50);
}

static void stop(void)
{
    fieldprof_stop(100);
}

HOST(stops_in_an_exit_handler, .calls_reporter = true)
{
    atexit(stop);
    work_while_running();
}
