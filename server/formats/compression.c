#include "server/formats/compression.h"

#include <libdeflate.h>
#include <lzma.h>
#include <string.h>
#include <zstd.h>
#include <zstd_errors.h>

#define MAX_LAYERS 2
#define MIN_BUFFER_BYTES 4096
/* A claimed size is believed up to this ratio; beyond it, the buffer grows as data arrives. */
#define BELIEVED_RATIO 64
#define GZIP_LEVEL 3
#define GZIP_TRAILER_BYTES 8
/* Enough for `xz -9`. */
#define XZ_MEMORY_BYTES ((uint64_t)66 << 20)

struct buffer {
    char *data;
    size_t size;
    size_t capacity;
    size_t limit;
};

/* Making a context takes longer than unpacking a reporter's upload with it. */
static GPrivate zstd_context = G_PRIVATE_INIT((GDestroyNotify)(void (*)(void))ZSTD_freeDCtx);

static bool too_large(const struct buffer *buffer, GError **error)
{
    return refuse(error, ERROR_TOO_LARGE, "it unpacks to more than the limit of %zu bytes",
                  buffer->limit);
}

/* Not the sender's fault: a reporter would throw away what is called damaged. */
static bool no_memory(GError **error)
{
    return refuse(error, ERROR_UNAVAILABLE, "there is not enough memory to unpack it");
}

/* The capacity ends one past the limit, so that filling it shows that the limit was passed. */
static bool grow(struct buffer *buffer, size_t wanted, GError **error)
{
    if (buffer->capacity > buffer->limit)
        return too_large(buffer, error);
    wanted = MAX(MAX(wanted, MIN_BUFFER_BYTES), 2 * buffer->capacity);
    buffer->capacity = MIN(wanted, buffer->limit + 1);

    char *data = g_try_realloc(buffer->data, buffer->capacity);

    if (!data)
        return no_memory(error);
    buffer->data = data;
    return true;
}

/* Whole frames go straight into the buffer. Streaming would keep a window of the sender's choice,
 * up to 128 MiB, in each thread's context. */
static bool unpack_zstd(const uint8_t *data, size_t size, struct buffer *buffer, GError **error)
{
    ZSTD_DCtx *context = g_private_get(&zstd_context);

    if (!context) {
        context = ZSTD_createDCtx();
        g_private_set(&zstd_context, context);
    }
    if (!context)
        return no_memory(error);

    /* A reporter's upload is a short head and then its profiles, each a frame. */
    size_t claimed = MIN(ZSTD_getFrameContentSize(data, size), size * BELIEVED_RATIO);

    if (!grow(buffer, MAX(claimed, 4 * size), error))
        return false;
    for (size_t offset = 0; offset < size;) {
        size_t taken = ZSTD_findFrameCompressedSize(data + offset, size - offset);
        size_t made =
            ZSTD_isError(taken)
                ? taken
                : ZSTD_decompressDCtx(context, buffer->data + buffer->size,
                                      buffer->capacity - buffer->size, data + offset, taken);

        if (!ZSTD_isError(made)) {
            offset += taken;
            buffer->size += made;
        } else if (ZSTD_getErrorCode(made) == ZSTD_error_memory_allocation) {
            return no_memory(error);
        } else if (ZSTD_getErrorCode(made) != ZSTD_error_dstSize_tooSmall) {
            return refuse(error, ERROR_BAD_INPUT,
                          "the zstd data after offset %zu is damaged or cut short: %s", offset,
                          ZSTD_getErrorName(made));
        } else if (!grow(buffer, 0, error)) {
            return false;
        }
    }
    return true;
}

typedef struct libdeflate_decompressor Inflater;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Inflater, libdeflate_free_decompressor)

static bool unpack_gzip(const uint8_t *data, size_t size, struct buffer *buffer, GError **error)
{
    g_autoptr(Inflater) inflater = libdeflate_alloc_decompressor();
    uint32_t claimed = 0;

    if (!inflater)
        return no_memory(error);
    if (size >= GZIP_TRAILER_BYTES)
        memcpy(&claimed, data + size - sizeof claimed, sizeof claimed);
    if (!grow(buffer, MIN(GUINT32_FROM_LE(claimed), size * BELIEVED_RATIO), error))
        return false;
    for (size_t offset = 0; offset < size;) {
        size_t taken = 0;
        size_t made = 0;
        enum libdeflate_result result = libdeflate_gzip_decompress_ex(
            inflater, data + offset, size - offset, buffer->data + buffer->size,
            buffer->capacity - buffer->size, &taken, &made);

        if (result == LIBDEFLATE_SUCCESS) {
            offset += taken;
            buffer->size += made;
        } else if (result != LIBDEFLATE_INSUFFICIENT_SPACE) {
            return refuse(error, ERROR_BAD_INPUT,
                          "the gzip data from offset %zu to %zu is damaged or cut short", offset,
                          size);
        } else if (!grow(buffer, 0, error)) {
            return false;
        }
    }
    return true;
}

typedef lzma_stream XzStream;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(XzStream, lzma_end)

static bool unpack_xz(const uint8_t *data, size_t size, struct buffer *buffer, GError **error)
{
    g_auto(XzStream) stream = LZMA_STREAM_INIT;
    lzma_ret result = lzma_stream_decoder(&stream, XZ_MEMORY_BYTES, LZMA_CONCATENATED);

    stream.next_in = data;
    stream.avail_in = size;
    while (result == LZMA_OK) {
        if (buffer->size == buffer->capacity && !grow(buffer, 4 * size, error))
            return false;
        stream.next_out = (uint8_t *)buffer->data + buffer->size;
        stream.avail_out = buffer->capacity - buffer->size;
        result = lzma_code(&stream, LZMA_FINISH);
        buffer->size = buffer->capacity - stream.avail_out;
    }
    if (result == LZMA_MEM_ERROR)
        return no_memory(error);
    if (result == LZMA_MEMLIMIT_ERROR)
        return refuse(error, ERROR_BAD_INPUT, "its xz dictionary is larger than that of `xz -9`");
    return result == LZMA_STREAM_END ||
           refuse(error, ERROR_BAD_INPUT, "the xz data is damaged or cut short at offset %zu",
                  size - stream.avail_in);
}

static const struct compression {
    const char *signature;
    bool (*unpack)(const uint8_t *data, size_t size, struct buffer *buffer, GError **error);
} compressions[] = {
    {"\x28\xb5\x2f\xfd", unpack_zstd},
    {"\x50\x2a\x4d\x18", unpack_zstd}, /* a skippable frame, with which pzstd starts */
    {"\x1f\x8b", unpack_gzip},
    {"\3757zXZ", unpack_xz},
};

static const struct compression *compression_of(const void *data, size_t size)
{
    for (size_t i = 0; i < G_N_ELEMENTS(compressions); i++) {
        size_t length = strlen(compressions[i].signature);

        if (size >= length && memcmp(data, compressions[i].signature, length) == 0)
            return &compressions[i];
    }
    return NULL;
}

GBytes *unpack(GBytes *packed, size_t limit, GError **error)
{
    g_autoptr(GBytes) bytes = g_bytes_ref(packed);

    for (int layer = 0;; layer++) {
        gsize size = 0;
        const uint8_t *data = g_bytes_get_data(bytes, &size);
        const struct compression *compression = compression_of(data, size);
        struct buffer buffer = {.limit = MIN(limit, SIZE_MAX / 2)};

        if (size > limit) {
            too_large(&buffer, error);
            return NULL;
        }
        if (!compression)
            return g_steal_pointer(&bytes);
        if (layer == MAX_LAYERS) {
            set_error(error, ERROR_BAD_INPUT, "it is compressed more than %d times", MAX_LAYERS);
            return NULL;
        }
        if (!compression->unpack(data, size, &buffer, error)) {
            g_free(buffer.data);
            return NULL;
        }
        g_bytes_unref(bytes);
        bytes = g_bytes_new_take(buffer.data, buffer.size);
    }
}

GBytes *pack_gzip(const void *data, size_t size)
{
    struct libdeflate_compressor *deflater = libdeflate_alloc_compressor(GZIP_LEVEL);
    size_t capacity = libdeflate_gzip_compress_bound(deflater, size);
    void *packed = g_malloc(capacity);
    size_t packed_size = libdeflate_gzip_compress(deflater, data, size, packed, capacity);

    libdeflate_free_compressor(deflater);
    return g_bytes_new_take(g_realloc(packed, packed_size), packed_size);
}

GBytes *pack_zstd(const void *data, size_t size)
{
    size_t capacity = ZSTD_compressBound(size);
    void *packed = g_malloc(capacity);
    size_t packed_size = ZSTD_compress(packed, capacity, data, size, ZSTD_CLEVEL_DEFAULT);

    if (ZSTD_isError(packed_size))
        g_error("zstd: %s", ZSTD_getErrorName(packed_size));
    return g_bytes_new_take(g_realloc(packed, packed_size), packed_size);
}
