#include "client/delivery/channel.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "client/own_thread.h"

/* Bounds what a child can make its parent hold. */
#define PROFILE_SIZE_LIMIT (8u << 20)

struct connection {
    struct channel_receiver receiver;
    int descriptor;
    uint8_t packet[sizeof(struct channel_piece_head) + CHANNEL_PIECE_SIZE];
};

static void abandon(struct channel_assembly *assembly)
{
    if (assembly->bytes && !assembly->head.is_checkpoint)
        losses_add(LOSS_SPOOL_DAMAGED, 1);
    free(assembly->bytes);
    assembly->bytes = NULL;
}

static struct channel_assembly *find_assembly(struct channel_receiver *receiver, const uint8_t *id)
{
    for (size_t i = 0; i < CHANNEL_ASSEMBLY_COUNT; i++)
        if (receiver->assemblies[i].bytes &&
            memcmp(receiver->assemblies[i].head.id, id, WIRE_PROFILE_ID_SIZE) == 0)
            return &receiver->assemblies[i];
    return NULL;
}

static struct channel_assembly *start_assembly(struct channel_receiver *receiver,
                                               const struct channel_piece_head *head)
{
    struct channel_assembly *assembly = find_assembly(receiver, head->id);

    for (size_t i = 0; i < CHANNEL_ASSEMBLY_COUNT && !assembly; i++)
        if (!receiver->assemblies[i].bytes)
            assembly = &receiver->assemblies[i];
    if (!assembly)
        assembly = &receiver->assemblies[receiver->next_to_evict++ % CHANNEL_ASSEMBLY_COUNT];
    abandon(assembly);
    assembly->head = *head;
    if (head->total_size <= PROFILE_SIZE_LIMIT)
        assembly->bytes = malloc(head->total_size);
    if (!assembly->bytes && !head->is_checkpoint)
        losses_add(LOSS_NOT_SPOOLED, 1);
    return assembly->bytes ? assembly : NULL;
}

bool channel_receive(struct channel_receiver *receiver, const uint8_t *packet, size_t size)
{
    struct channel_piece_head head;

    if (size <= sizeof head)
        return false;
    memcpy(&head, packet, sizeof head);
    size -= sizeof head;

    struct channel_assembly *assembly =
        head.offset ? find_assembly(receiver, head.id) : start_assembly(receiver, &head);

    if (!assembly)
        return false;
    if (head.offset != assembly->head.offset || size > assembly->head.total_size - head.offset) {
        abandon(assembly);
        return false;
    }
    memcpy(assembly->bytes + head.offset, packet + sizeof head, size);
    assembly->head.offset += size;
    if (assembly->head.offset < assembly->head.total_size)
        return false;
    receiver->service->keep(head.id, assembly->bytes, assembly->head.total_size,
                            assembly->head.is_checkpoint);
    free(assembly->bytes);
    assembly->bytes = NULL;
    return true;
}

void channel_receiver_finish(struct channel_receiver *receiver)
{
    for (size_t i = 0; i < CHANNEL_ASSEMBLY_COUNT; i++)
        abandon(&receiver->assemblies[i]);
}

static void greet(const struct connection *connection)
{
    struct channel_greeting greeting = connection->receiver.service->greet();

    send(connection->descriptor, &greeting, sizeof greeting, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void serve(void *argument)
{
    struct connection *connection = argument;
    ssize_t size;

    /* Children leave a greeting unread, which shows here as one reset before their last packets. */
    while ((size = recv(connection->descriptor, connection->packet, sizeof connection->packet,
                        0)) != 0) {
        if (size < 0 && errno != EINTR && errno != ECONNRESET)
            break;
        if (size > 0 && channel_receive(&connection->receiver, connection->packet, size))
            greet(connection);
    }
    channel_receiver_finish(&connection->receiver);
    close(connection->descriptor);
    free(connection);
}

int channel_open(const struct channel_service *service)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return -errno;

    struct connection *connection = calloc(1, sizeof *connection);
    int error = -ENOMEM;

    if (connection) {
        connection->receiver.service = service;
        connection->descriptor = ends[1];
        greet(connection);
        error = own_thread_start(serve, connection, ends[1]);
    }
    /* The thread has this end in a descriptor table of its own. */
    close(ends[1]);
    if (!error)
        return ends[0];
    free(connection);
    close(ends[0]);
    return error;
}
