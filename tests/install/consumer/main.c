/* Valid as C and as C++. The argument becomes the version label. */
#include <stdlib.h>
#include <time.h>

#include <fieldprof.h>

#define UPLOAD_TIME_LIMIT_MS 60000

static volatile unsigned sink;

static __attribute__((noinline)) void busy_consumer(void)
{
    FIELDPROF_SCOPE("consumer", "busy");
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
        for (int i = 0; i < 100000; i++)
            sink = sink + 1;
}

int main(int argc, char **argv)
{
    static struct fieldprof_options options;

    options.size = sizeof options;
    options.product = "consumer";
    options.version = argc > 1 ? argv[1] : NULL;
    if (fieldprof_start(&options) != 0)
        return EXIT_FAILURE;
    busy_consumer();
    return fieldprof_stop(UPLOAD_TIME_LIMIT_MS) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
