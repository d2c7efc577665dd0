/* Hosts that take their descriptors for their own. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/hosts/programs/host.h"

#define FIRST_FREE 3
#define SAVED_OUTPUT 200

static void check_none_open(void)
{
    for (int descriptor = FIRST_FREE; descriptor < 1024; descriptor++)
        CHECK(fcntl(descriptor, F_GETFD) < 0);
}

/* Nothing may read, write or close these files. */
static void reuse_numbers(int first)
{
    const int count = 48;

    for (int descriptor = first; descriptor < count; descriptor++) {
        CHECK(memfd_create("reused", 0) == descriptor);
        CHECK(pwrite(descriptor, "mine", 4, 0) == 4);
    }
    work_for(15);
    for (int descriptor = first; descriptor < count; descriptor++) {
        CHECK(lseek(descriptor, 0, SEEK_CUR) == 0);
        CHECK(lseek(descriptor, 0, SEEK_END) == 4);
    }
}

HOST(closes_every_descriptor)
{
    while (running()) {
        closefrom(FIRST_FREE);
        reuse_numbers(FIRST_FREE);
    }
}

HOST(reuses_the_standard_descriptors)
{
    CHECK(dup2(STDOUT_FILENO, SAVED_OUTPUT) == SAVED_OUTPUT);
    while (running()) {
        for (int descriptor = 0; descriptor < SAVED_OUTPUT; descriptor++)
            close(descriptor);
        reuse_numbers(0);
    }
    CHECK(dup2(SAVED_OUTPUT, STDOUT_FILENO) == STDOUT_FILENO);
}

HOST(expects_the_lowest_descriptor)
{
    while (running()) {
        for (int i = 0; i < 200; i++) {
            CHECK(dup(STDIN_FILENO) == FIRST_FREE);
            close(FIRST_FREE);
        }
        work();
    }
}

static void inspect_after_exec(void)
{
    exec_stage(1);
}

HOST(leaks_nothing_through_exec)
{
    check_none_open();
    if (stage)
        exit(0);
    while (running()) {
        CHECK(await_child(start_child(inspect_after_exec)) == 0);
        work_for(2);
    }
}

static void limit_descriptors(rlim_t count)
{
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){count, count}) == 0);
}

static void use_every_descriptor(int count)
{
    for (int descriptor = FIRST_FREE; descriptor < count; descriptor++)
        CHECK(dup(STDIN_FILENO) == descriptor);
    CHECK(dup(STDIN_FILENO) < 0 && errno == EMFILE);
}

NAMED_FRAME static void with_no_descriptor_left(void)
{
    work_for(40);
    KEEP_FRAME();
}

HOST(low_descriptor_limit, .spools = "with_no_descriptor_left;")
{
    limit_descriptors(12);
    use_every_descriptor(12);
    work_while_running();
    with_no_descriptor_left();
}

HOST(starts_with_a_low_descriptor_limit)
{
    if (!stage) {
        limit_descriptors(16);
        exec_stage(1);
    }
    use_every_descriptor(16);
    work_while_running();
}

/* As OpenSSH's sandbox does. */
HOST(forbids_new_descriptors)
{
    work_while_running();
    limit_descriptors(0);
    work_for(100);
}

/* A copy of the write end in another thread's table would hold back the end of file. */
HOST(sees_the_end_of_pipes)
{
    while (running()) {
        int ends[2];
        char byte;

        CHECK(pipe(ends) == 0);
        work_for(5);
        close(ends[1]);
        CHECK(read(ends[0], &byte, 1) == 0);
        close(ends[0]);
    }
}

static int locked_file;

static void check_still_locked(void)
{
    struct flock lock = {.l_type = F_WRLCK};

    CHECK(fcntl(locked_file, F_GETLK, &lock) == 0 && lock.l_pid == getppid());
}

/* Closing any descriptor of a file drops the process's locks on it. */
HOST(keeps_record_locks)
{
    locked_file = memfd_create("locked", 0);
    CHECK(fcntl(locked_file, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0);
    work_while_running();
    CHECK(await_child(start_child(check_still_locked)) == 0);
}
