#include "client/unwind/copier.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client/base/clock.h"
#include "client/own_thread.h"

static int read_end = -1;
static int write_end = -1;

void copier_open(void)
{
    int ends[2] = {-1, -1};

    if (pipe2(ends, O_NONBLOCK | O_CLOEXEC) != 0)
        ends[0] = ends[1] = -1;
    read_end = own_thread_park_descriptor(ends[0]);
    write_end = own_thread_park_descriptor(ends[1]);
}

bool copier_copy(void *out, uintptr_t address, size_t size)
{
    for (size_t done = 0; done < size;) {
        /* Not write(): a sanitizer's version of it would object to a copy of a stack. */
        ssize_t copied =
            syscall(SYS_write, write_end, address + done, least(size - done, READER_BLOCK));

        if (copied <= 0 || read(read_end, (char *)out + done, copied) != copied)
            return false;
        done += copied;
    }
    return true;
}

static bool fetch_copy(struct reader *reader, uintptr_t address)
{
    struct copier *copier = reader->context;
    uintptr_t block = address & ~(READER_BLOCK - 1);

    if (!copier_copy(copier->block, block, READER_BLOCK))
        return false;
    reader_trust(reader, block, block + READER_BLOCK);
    reader->shift = (uintptr_t)copier->block - block;
    return true;
}

struct reader copier_reader(struct copier *copier)
{
    return (struct reader){.fetch = fetch_copy, .context = copier};
}
