/* libFuzzer target for what a sandboxed child sends its parent. The input is a run of packets,
 * each after a byte that gives its size. */
// clang-format off
/* fuzz-sources: client/delivery/channel_parent.c client/delivery/envelope.c client/delivery/losses.c client/delivery/folder.c client/own_thread.c */
// clang-format on
#include <stdlib.h>

#include "client/base/clock.h"
#include "client/delivery/channel.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Whatever arrives must be framed so that it can't spoil a batch. */
static int keep(const uint8_t id[WIRE_PROFILE_ID_SIZE], const void *profile, size_t size,
                bool checkpoint)
{
    struct envelope envelope;

    (void)checkpoint;
    envelope_wrap(&envelope, profile, size, id, &(struct losses){0});

    uint8_t *joined = malloc(envelope.size);

    envelope_join(&envelope, joined);
    if (!envelope_is_whole(joined, envelope.size) || envelope_is_whole(joined, envelope.size - 1))
        abort();
    free(joined);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct channel_receiver receiver = {.service = &(struct channel_service){.keep = keep}};

    envelope_is_whole(data, size);
    for (size_t at = 0; at < size; at += 1 + data[at])
        channel_receive(&receiver, data + at + 1, least(data[at], size - at - 1));
    channel_receiver_finish(&receiver);
    return 0;
}
