/* The guest's steps that spend time. Their numbers are milliseconds, unless a comment says
 * otherwise. */
#include <dirent.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/timerfd.h>
#include <threads.h>
#include <unistd.h>

#include "client/base/clock.h"
#include "client/fieldprof.h"
#include "tests/sampler/generated.h"
#include "tests/sampler/guest.h"

#define SHORT_THREAD_MS 3

static pthread_mutex_t contended = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;

FRAME void burn(long milliseconds)
{
    uint64_t until_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + milliseconds * MILLISECOND;

    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < until_ns)
        for (volatile int i = 0; i < 20000; i++)
            continue;
}

#define BURNER(name)                                                                               \
    FRAME static void name(long milliseconds)                                                      \
    {                                                                                              \
        burn(milliseconds);                                                                        \
    }

BURNER(alpha)
BURNER(beta)
BURNER(delta)

FRAME static void in_kernel(long milliseconds)
{
    static char zeros[1 << 20];
    uint64_t until_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + milliseconds * MILLISECOND;
    FILE *device = fopen("/dev/zero", "r");

    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < until_ns)
        if (read(fileno(device), zeros, sizeof zeros) < 0)
            abort();
    fclose(device);
}

/* The number is the depth. */
FRAME static void deep(long depth)
{
    volatile char locals[256] = {0};

    if (depth > locals[0])
        deep(depth - 1);
    else
        burn(200);
}

/* A loaded machine makes waits longer, so each prints how long it really took. */
static void report(const char *name, uint64_t from_ns)
{
    printf("%s %.1f\n", name, (double)(now_ns() - from_ns) / MILLISECOND);
}

/* Its frame has no fixed size, so that the walk must find its frame pointer. */
FRAME static void asleep(long milliseconds)
{
    volatile char *room = __builtin_alloca(milliseconds % 1000 + 1);
    uint64_t from_ns = now_ns();

    room[0] = 0;
    usleep(milliseconds * 1000);
    report("asleep", from_ns);
}

static void *hold_lock(void *milliseconds)
{
    pthread_mutex_lock(&contended);
    pthread_barrier_wait(&barrier);
    usleep((long)milliseconds * 1000);
    pthread_mutex_unlock(&contended);
    return NULL;
}

FRAME static void take_lock(void)
{
    uint64_t from_ns = now_ns();

    pthread_mutex_lock(&contended);
    report("locked_out", from_ns);
    pthread_mutex_unlock(&contended);
}

static void locked_out(long milliseconds)
{
    pthread_t holder;

    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&holder, NULL, hold_lock, (void *)milliseconds);
    pthread_barrier_wait(&barrier);
    take_lock();
    pthread_join(holder, NULL);
}

static int new_alarm(long milliseconds)
{
    int alarm = timerfd_create(CLOCK_MONOTONIC, 0);

    timerfd_settime(
        alarm, 0, &(struct itimerspec){.it_value = timespec_of(milliseconds * MILLISECOND)}, NULL);
    return alarm;
}

FRAME static void polling(long milliseconds)
{
    poll(&(struct pollfd){new_alarm(milliseconds), POLLIN, 0}, 1, -1);
}

FRAME static void reading(long milliseconds)
{
    uint64_t count;

    if (read(new_alarm(milliseconds), &count, sizeof count) < 0)
        abort();
}

FRAME static void on_condition(long milliseconds)
{
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    struct timespec until = timespec_of(clock_ns(CLOCK_REALTIME) + milliseconds * MILLISECOND);

    pthread_mutex_lock(&contended);
    pthread_cond_timedwait(&never, &contended, &until);
    pthread_mutex_unlock(&contended);
}

FRAME static void *short_life(void *unused)
{
    burn(SHORT_THREAD_MS);
    return unused;
}

static void *named_life(void *milliseconds)
{
    fieldprof_set_thread(FIELDPROF_THREAD_AUDIO, "mixer");
    beta((long)milliseconds);
    return NULL;
}

static int unannounced_life(void *milliseconds)
{
    delta((long)milliseconds);
    return 0;
}

static void run_thread(void *(*life)(void *), long number)
{
    pthread_t thread;

    pthread_create(&thread, NULL, life, (void *)number);
    pthread_join(thread, NULL);
}

static void short_threads(long milliseconds)
{
    for (long i = 0; i < milliseconds / SHORT_THREAD_MS; i++)
        run_thread(short_life, 0);
}

static void named_thread(long milliseconds)
{
    run_thread(named_life, milliseconds);
}

static void unannounced_thread(long milliseconds)
{
    thrd_t thread;

    thrd_create(&thread, unannounced_life, (void *)milliseconds);
    thrd_join(thread, NULL);
}

static generated_function *generated(void)
{
    static generated_function *code;

    return code ? code : (code = generate_caller());
}

/* Two functions in turn at one address, and then none. */
FRAME static void own_jit(long milliseconds)
{
    fieldprof_code_add(generated(), GENERATED_SIZE, "first /home/someone/private/one.js:1");
    generated()(milliseconds, alpha);
    fieldprof_code_add(generated(), GENERATED_SIZE, "second");
    generated()(milliseconds, beta);
    fieldprof_code_remove(generated());
    generated()(milliseconds, delta);
}

/* The number picks the kind of file: 0 is a proper one, 1 a link, 2 a stale one, 3 a pipe. */
FRAME static void mapped_jit(long kind)
{
    char path[64];
    FILE *map = fopen("listing", "w");

    fprintf(map, "junk\n%lx %x listed\n", (unsigned long)generated(), GENERATED_SIZE);
    fclose(map);
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    setenv("MAP", path, 1);

    static const char *const commands[] = {"cp listing $MAP", "ln -s $PWD/listing $MAP",
                                           "cp listing $MAP && touch -d yesterday $MAP",
                                           "mkfifo $MAP"};

    if (system(commands[kind]) != 0)
        abort();
    generated()(150, alpha);
    fieldprof_stop(0);
    unlink(path);
}

/* Prints the number of threads, and how often those but the first have been switched in. */
static void census(long unused)
{
    DIR *threads = opendir("/proc/self/task");
    long count = 0;
    long runs = 0;

    (void)unused;
    for (const struct dirent *entry; (entry = readdir(threads));) {
        long id = strtol(entry->d_name, NULL, 10);
        char text[96];

        count += id != 0;
        if (!id || id == getpid())
            continue;
        snprintf(text, sizeof text, "/proc/self/task/%ld/schedstat", id);

        FILE *file = fopen(text, "r");

        runs += strtol(strrchr(fgets(text, sizeof text, file), ' '), NULL, 10);
        fclose(file);
    }
    closedir(threads);
    printf("threads %ld\nwakings %ld\n", count, runs);
}

// clang-format off
#define LISTED(name) {#name, name}
const struct step workload_steps[] = {
    LISTED(alpha), LISTED(beta), LISTED(delta), LISTED(in_kernel), LISTED(deep), LISTED(asleep),
    LISTED(locked_out), LISTED(polling), LISTED(reading), LISTED(on_condition),
    LISTED(short_threads), LISTED(named_thread), LISTED(unannounced_thread), LISTED(own_jit),
    LISTED(mapped_jit), LISTED(census), {0},
};
// clang-format on
