/* Reads memory that may not be there. SIGNAL CONTEXT, unless a declaration says otherwise.
 *
 * A reader has a window of addresses that it can read at once. Outside it, `fetch` moves the
 * window there, or fails. */
#ifndef FIELDPROF_CLIENT_UNWIND_READER_H
#define FIELDPROF_CLIENT_UNWIND_READER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* No larger than any page. */
#define READER_BLOCK ((uintptr_t)4096)

struct reader {
    uintptr_t low;
    uintptr_t size;
    uintptr_t shift; /* added to an address in the window to find its bytes */
    bool (*fetch)(struct reader *reader, uintptr_t address);
    void *context;
};

/* Vouches that a range can be read in place for as long as the reader is in use. */
static inline void reader_trust(struct reader *reader, uintptr_t low, uintptr_t high)
{
    reader->low = low;
    reader->size = high - low;
    reader->shift = 0;
}

static inline void reader_forget(struct reader *reader)
{
    reader->size = 0;
}

bool reader_read_slowly(struct reader *reader, uintptr_t address, void *out, size_t size);

static inline bool reader_read(struct reader *reader, uintptr_t address, void *out, size_t size)
{
    uintptr_t offset = address - reader->low;

    if (__builtin_expect(offset >= reader->size || reader->size - offset < size, 0))
        return reader_read_slowly(reader, address, out, size);
    __builtin_memcpy(out, (const void *)(address + reader->shift), size);
    return true;
}

static inline bool reader_word(struct reader *reader, uintptr_t address, uintptr_t *word)
{
    return reader_read(reader, address, word, sizeof *word);
}

/* Asks the kernel whether an address can be read. May change errno. */
bool address_is_readable(uintptr_t address);

/* A `fetch` that asks the kernel and then reads in place: for the calling thread's own frames and
 * what they refer to, which nobody may unmap meanwhile. */
bool reader_fetch_probing(struct reader *reader, uintptr_t address);

/* A `fetch` for a reader whose window is all that there is. */
bool reader_fetch_nothing(struct reader *reader, uintptr_t address);

#endif
