#include "client/delivery/channel.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "client/base/clock.h"

/* A child never waits longer than this for a parent that has stopped reading. */
#define SEND_TIME_LIMIT_NS SECOND

int channel_join(struct channel *channel, int descriptor)
{
    struct stat status;
    socklen_t size = sizeof(int);
    int type;

    if (fstat(descriptor, &status) != 0 ||
        getsockopt(descriptor, SOL_SOCKET, SO_TYPE, &type, &size) != 0)
        return -errno;
    if (type != SOCK_SEQPACKET)
        return -EPROTOTYPE;
    *channel = (struct channel){descriptor, status.st_ino};
    return 0;
}

static bool is_still_ours(const struct channel *channel)
{
    struct stat status;

    return fstat(channel->descriptor, &status) == 0 && S_ISSOCK(status.st_mode) &&
           status.st_ino == channel->inode;
}

static int receive_greeting(const struct channel *channel, struct channel_greeting *greeting,
                            int flags)
{
    return recv(channel->descriptor, greeting, sizeof *greeting, flags | MSG_DONTWAIT) ==
                   sizeof *greeting
               ? 0
               : -EAGAIN;
}

int channel_greeting(const struct channel *channel, struct channel_greeting *greeting)
{
    return is_still_ours(channel) ? receive_greeting(channel, greeting, MSG_PEEK) : -EBADF;
}

static bool wait_for(const struct channel *channel, short event, uint64_t deadline_ns)
{
    struct pollfd watched = {channel->descriptor, event, 0};
    uint64_t now;

    while ((now = now_ns()) < deadline_ns)
        if (poll(&watched, 1, (deadline_ns - now) / MILLISECOND + 1) >= 0 || errno != EINTR)
            return watched.revents == event;
    return false;
}

static int send_part(const struct channel *channel, struct channel_piece_head *head,
                     const struct iovec *part, uint64_t deadline_ns)
{
    for (size_t sent = 0; sent < part->iov_len;) {
        size_t size =
            part->iov_len - sent < CHANNEL_PIECE_SIZE ? part->iov_len - sent : CHANNEL_PIECE_SIZE;
        struct iovec packet[] = {{head, sizeof *head}, {(char *)part->iov_base + sent, size}};
        struct msghdr message = {.msg_iov = packet, .msg_iovlen = 2};

        if (sendmsg(channel->descriptor, &message, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0) {
            sent += size;
            head->offset += size;
        } else if (errno != EAGAIN) {
            return -errno;
        } else if (!wait_for(channel, POLLOUT, deadline_ns)) {
            return -ETIMEDOUT;
        }
    }
    return 0;
}

/* Greetings are all alike, so whichever child finishes last has waited for everyone's profiles.
 * A parent that has waited for its children may therefore exit at once. */
static void await_next_greeting(const struct channel *channel, uint64_t deadline_ns)
{
    struct channel_greeting greeting;

    while (wait_for(channel, POLLIN, deadline_ns) && receive_greeting(channel, &greeting, 0) != 0)
        continue;
    wait_for(channel, POLLIN, deadline_ns);
}

int channel_send(const struct channel *channel, const uint8_t id[WIRE_PROFILE_ID_SIZE],
                 const struct envelope *envelope, bool checkpoint)
{
    uint64_t deadline_ns = now_ns() + SEND_TIME_LIMIT_NS;
    struct channel_piece_head head = {
        .total_size = envelope->size - envelope->parts[ENVELOPE_HEAD].iov_len,
        .is_checkpoint = checkpoint,
    };
    int error = is_still_ours(channel) ? 0 : -EBADF;

    for (size_t i = 0; i < WIRE_PROFILE_ID_SIZE; i++)
        head.id[i] = id[i];
    for (int part = ENVELOPE_PROFILE; part < ENVELOPE_PART_COUNT && !error; part++)
        error = send_part(channel, &head, &envelope->parts[part], deadline_ns);
    if (!error)
        await_next_greeting(channel, deadline_ns);
    return error;
}
