#include "client/unwind/reader.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#define INVALID_MASK_OPERATION (-1)

bool reader_read_slowly(struct reader *reader, uintptr_t address, void *out, size_t size)
{
    unsigned char *bytes = out;

    for (size_t i = 0; i < size; i++, address++) {
        if (address - reader->low >= reader->size && !reader->fetch(reader, address))
            return false;
        bytes[i] = *(const unsigned char *)(address + reader->shift);
    }
    return true;
}

/* The kernel reads the new mask before it looks at the operation, and no sandbox forbids this
 * call, as many do process_vm_readv() and mincore(). Abseil probes in the same way. */
bool address_is_readable(uintptr_t address)
{
    address &= ~(uintptr_t)(sizeof(uint64_t) - 1);
    return address >= READER_BLOCK &&
           syscall(SYS_rt_sigprocmask, INVALID_MASK_OPERATION, address, NULL, sizeof(uint64_t)) <
               0 &&
           errno == EINVAL;
}

bool reader_fetch_probing(struct reader *reader, uintptr_t address)
{
    uintptr_t block = address & ~(READER_BLOCK - 1);

    if (!address_is_readable(block))
        return false;
    reader_trust(reader, block, block + READER_BLOCK);
    return true;
}

bool reader_fetch_nothing(struct reader *reader, uintptr_t address)
{
    (void)reader;
    (void)address;
    return false;
}
