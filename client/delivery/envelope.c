#include "client/delivery/envelope.h"

#include <stdio.h>
#include <string.h>

/* The magic field, then the key of Upload.profiles: field 3, length-delimited. */
#define OPENING WIRE_SIGNATURE "\x1a"
#define OPENING_SIZE (sizeof OPENING - 1)
#define VARINT_BITS 7
#define VARINT_MORE 0x80

_Static_assert(DELIVERY_INSTALL_ID_SIZE == WIRE_PROFILE_ID_SIZE, "both ids share a spelling");

static ProtobufCBinaryData text_field(const char *text)
{
    return (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
}

static size_t write_head(uint8_t head[ENVELOPE_HEAD_LIMIT], size_t profile_size)
{
    size_t size = OPENING_SIZE;

    memcpy(head, OPENING, OPENING_SIZE);
    for (; profile_size >= VARINT_MORE; profile_size >>= VARINT_BITS)
        head[size++] = (uint8_t)profile_size | VARINT_MORE;
    head[size++] = profile_size;
    return size;
}

static size_t write_tail(uint8_t tail[ENVELOPE_TAIL_LIMIT], const uint8_t *install,
                         const struct losses *losses)
{
    Fieldprof__Wire__Profile profile = FIELDPROF__WIRE__PROFILE__INIT;
    Fieldprof__Wire__Label label = FIELDPROF__WIRE__LABEL__INIT;
    Fieldprof__Wire__Label *labels[] = {&label};
    Fieldprof__Wire__Loss rows[LOSS_REASON_COUNT];
    Fieldprof__Wire__Loss *row_pointers[LOSS_REASON_COUNT];
    char install_text[ENVELOPE_ID_TEXT_SIZE];

    if (install) {
        envelope_id_text(install_text, install);
        label.name = text_field("install");
        label.value = text_field(install_text);
        profile.labels = labels;
        profile.n_labels = 1;
    }
    profile.losses = row_pointers;
    for (int reason = 0; reason < LOSS_REASON_COUNT; reason++) {
        fieldprof__wire__loss__init(&rows[reason]);
        rows[reason].reason = text_field(loss_reason_names[reason]);
        rows[reason].count = losses->counts[reason];
        if (rows[reason].count)
            row_pointers[profile.n_losses++] = &rows[reason];
    }
    return fieldprof__wire__profile__pack(&profile, tail);
}

void envelope_wrap(struct envelope *envelope, const void *profile, size_t size,
                   const uint8_t install[DELIVERY_INSTALL_ID_SIZE], const struct losses *losses)
{
    size_t tail_size = write_tail(envelope->tail, install, losses);
    size_t head_size = write_head(envelope->head, size + tail_size);

    envelope->parts[ENVELOPE_HEAD] = (struct iovec){envelope->head, head_size};
    envelope->parts[ENVELOPE_PROFILE] = (struct iovec){(void *)profile, size};
    envelope->parts[ENVELOPE_TAIL] = (struct iovec){envelope->tail, tail_size};
    envelope->losses = *losses;
    envelope->size = head_size + size + tail_size;
}

void envelope_join(const struct envelope *envelope, uint8_t *bytes)
{
    for (int i = 0; i < ENVELOPE_PART_COUNT; i++)
        bytes = mempcpy(bytes, envelope->parts[i].iov_base, envelope->parts[i].iov_len);
}

bool envelope_is_whole(const uint8_t *bytes, size_t size)
{
    uint8_t head[ENVELOPE_HEAD_LIMIT];

    for (size_t head_size = OPENING_SIZE + 1; head_size <= size && head_size <= sizeof head;
         head_size++)
        if (write_head(head, size - head_size) == head_size)
            return memcmp(head, bytes, head_size) == 0;
    return false;
}

size_t envelope_write_send_time(uint8_t head[ENVELOPE_HEAD_LIMIT], int64_t unix_ns)
{
    Fieldprof__Wire__Upload upload = FIELDPROF__WIRE__UPLOAD__INIT;

    upload.magic = WIRE_MAGIC;
    upload.send_unix_ns = unix_ns;
    return fieldprof__wire__upload__pack(&upload, head);
}

void envelope_id_text(char text[ENVELOPE_ID_TEXT_SIZE], const uint8_t id[WIRE_PROFILE_ID_SIZE])
{
    for (size_t i = 0; i < WIRE_PROFILE_ID_SIZE; i++)
        snprintf(text + 2 * i, sizeof "00", "%02x", id[i]);
}
