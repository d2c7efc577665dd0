#include "tests/store/faults.h"

#include "tests/support/suite.h"

#include <sqlite3.h>
#include <stdatomic.h>

static atomic_int armed = FAULT_KINDS;
static atomic_int calls_left;
static sqlite3_mem_methods real_memory;
static sqlite3_vfs *real_vfs;

/* SQLite has one set of methods for a database's own file, and one for its log. */
static struct wrapped_methods {
    sqlite3_io_methods methods;
    const sqlite3_io_methods *real;
} wrapped[2];

static bool fails(enum fault fault)
{
    if (armed != (int)fault)
        return false;

    int left = --calls_left;

    return left == 0 || (left < 0 && fault == FAULT_DISK_FULL);
}

static void *allocate(int size)
{
    return fails(FAULT_MEMORY) ? NULL : real_memory.xMalloc(size);
}

static void *reallocate(void *memory, int size)
{
    return fails(FAULT_MEMORY) ? NULL : real_memory.xRealloc(memory, size);
}

static const sqlite3_io_methods *real_methods(const sqlite3_file *file)
{
    return ((const struct wrapped_methods *)file->pMethods)->real;
}

static int read_file(sqlite3_file *file, void *data, int size, sqlite3_int64 offset)
{
    return fails(FAULT_IO) ? SQLITE_IOERR_READ
                           : real_methods(file)->xRead(file, data, size, offset);
}

static int write_file(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset)
{
    if (fails(FAULT_DISK_FULL))
        return SQLITE_FULL;
    return fails(FAULT_IO) ? SQLITE_IOERR_WRITE
                           : real_methods(file)->xWrite(file, data, size, offset);
}

static int truncate_file(sqlite3_file *file, sqlite3_int64 size)
{
    return fails(FAULT_IO) ? SQLITE_IOERR_TRUNCATE : real_methods(file)->xTruncate(file, size);
}

/* No power is cut in these tests, so a real sync would only slow the sweep. */
static int sync_file(sqlite3_file *file, int flags)
{
    (void)file;
    (void)flags;
    return fails(FAULT_IO) ? SQLITE_IOERR_FSYNC : SQLITE_OK;
}

static int open_file(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags,
                     int *out_flags)
{
    int result = real_vfs->xOpen(real_vfs, name, file, flags, out_flags);
    struct wrapped_methods *ours = &wrapped[(flags & SQLITE_OPEN_WAL) != 0];

    (void)vfs;
    if (result != SQLITE_OK || !(flags & (SQLITE_OPEN_WAL | SQLITE_OPEN_MAIN_DB)))
        return result;
    /* The first connection opens both files before any other thread runs. */
    if (!ours->real) {
        *ours = (struct wrapped_methods){*file->pMethods, file->pMethods};
        ours->methods.xRead = read_file;
        ours->methods.xWrite = write_file;
        ours->methods.xTruncate = truncate_file;
        ours->methods.xSync = sync_file;
    }
    file->pMethods = &ours->methods;
    return SQLITE_OK;
}

void faults_install(void)
{
    static sqlite3_vfs vfs;

    sqlite3_shutdown();
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &real_memory);

    sqlite3_mem_methods memory = real_memory;

    memory.xMalloc = allocate;
    memory.xRealloc = reallocate;
    ck_assert_int_eq(sqlite3_config(SQLITE_CONFIG_MALLOC, &memory), SQLITE_OK);
    real_vfs = sqlite3_vfs_find(NULL);
    vfs = *real_vfs;
    vfs.zName = "faulty";
    vfs.xOpen = open_file;
    ck_assert_int_eq(sqlite3_vfs_register(&vfs, true), SQLITE_OK);
}

void fault_arm(enum fault fault, int call)
{
    calls_left = call;
    armed = fault;
}

bool fault_disarm(void)
{
    armed = FAULT_KINDS;
    return calls_left <= 0;
}
