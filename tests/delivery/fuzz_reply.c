/* libFuzzer target for the body of a collector's reply, or of whatever answers in its place. */
/* fuzz-sources: client/delivery/reply.c */
#include <stdlib.h>

#include "client/delivery/reply.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool is_share(double value)
{
    return value >= 0 && value <= 1;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct libraries libraries = {
        .json_loadb = json_loadb, .json_unpack = json_unpack, .json_delete = json_delete};
    static const long statuses[] = {200, 400, 413, 503};

    for (size_t i = 0; i < sizeof statuses / sizeof *statuses; i++) {
        struct reply reply = reply_judge(&libraries, statuses[i], (const char *)data, size, 2);

        if (reply.verdict == VERDICT_STORED &&
            !(statuses[i] == 200 && reply.limits.hz >= 0 && is_share(reply.limits.duty) &&
              is_share(reply.limits.fraction)))
            abort();
        for (const char *character = reply.why; *character; character++)
            if (*character < ' ' || *character > '~')
                abort();
    }
    return 0;
}
