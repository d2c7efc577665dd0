/* The spool under its cap, kills, several processes and consent; and a child's hand-over. */
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "client/delivery/spool.h"
#include "tests/delivery/mock.h"
#include "tests/support/process.h"
#include "tests/support/suite.h"

#define PATIENCE_MS 60000
#define LAST_NUMBER 1000000

static void start_with_cap(uint64_t cap)
{
    struct delivery_options options = options_for(NULL);

    options.spool_bytes = cap;
    ck_assert_int_eq(delivery_start(&options), 0);
}

/* Delivers the spool, and then one more profile, which brings the counts of what was lost. */
static struct mock *deliver_all(void)
{
    struct mock *mock = mock_start();

    start_delivery(mock->url);
    ck_assert_int_eq(delivery_stop(PATIENCE_MS), 0);
    start_delivery(mock->url);
    submit(LAST_NUMBER, 1, 10);
    ck_assert_int_eq(delivery_stop(PATIENCE_MS), 0);
    return mock;
}

static uint64_t duration_of(const struct mock *mock, guint index)
{
    return ((const Fieldprof__Wire__Profile *)mock->profiles->pdata[index])->duration_ns;
}

static void wait_for_success(pid_t child)
{
    int status;

    ck_assert(waitpid(child, &status, 0) == child && status == 0);
}

START_TEST(the_cap_pushes_out_the_oldest_and_counts_them)
{
    start_with_cap(20000);
    for (uint32_t number = 1; number <= 200; number++)
        submit(number, number, 1000);

    g_autofree char *bytes = shell_output("cat spool/*/*/*.fpu | wc -c");
    g_autoptr(Mock) mock = deliver_all();
    unsigned kept = mock->stored - 1;

    ck_assert_uint_le(strtoul(bytes, NULL, 10), 20000);
    ck_assert_uint_ge(kept, 15);
    ck_assert_uint_eq(duration_of(mock, 0), 201 - kept);
    ck_assert_uint_eq(mock_losses(mock, "spool_full"), 200 - kept);
}
END_TEST

START_TEST(the_number_of_files_is_capped_too)
{
    start_with_cap(0);
    for (uint32_t number = 1; number <= SPOOL_FILE_LIMIT + 50; number++)
        submit(number, 1, 1);
    ck_assert_uint_le(spooled(), SPOOL_FILE_LIMIT);

    g_autoptr(Mock) mock = deliver_all();

    ck_assert_uint_eq(mock->stored - 1 + mock_losses(mock, "spool_full"), SPOOL_FILE_LIMIT + 50);
}
END_TEST

START_TEST(processes_that_share_a_full_spool_account_for_every_profile)
{
    pid_t children[4];

    start_with_cap(50000);
    for (uint32_t i = 0; i < G_N_ELEMENTS(children); i++) {
        children[i] = fork();
        for (uint32_t number = 0; children[i] == 0; number++)
            if (number == 150 || submit(i * 1000 + number, 1, 1000) != 0)
                _exit(number != 150);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(children); i++)
        wait_for_success(children[i]);

    g_autoptr(Mock) mock = deliver_all();
    g_autofree char *install = wire_label(mock->profiles->pdata[0], "install");

    ck_assert_uint_eq(mock->stored - 1 + mock_losses(mock, "spool_full"), 600);
    for (guint i = 0; i < mock->profiles->len; i++) {
        g_autofree char *other = wire_label(mock->profiles->pdata[i], "install");

        ck_assert_str_eq(other, install);
    }
}
END_TEST

START_TEST(a_kill_at_any_moment_loses_nothing_that_was_spooled)
{
    enum {
        KILLS = 40
    };
    volatile unsigned *done =
        mmap(NULL, sizeof *done, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    g_autoptr(GRand) random = g_rand_new_with_seed(7);

    start_with_cap(SPOOL_UNLIMITED);
    for (uint32_t round = 0; round < KILLS; round++) {
        unsigned before = *done;
        pid_t child = fork();

        if (child == 0) {
            for (uint32_t number = round * 100; *done - before < 99; number++, ++*done) {
                checkpoint(number, 1);
                submit(number, 2, 30000);
            }
            pause();
        }
        while (*done == before)
            g_usleep(50);
        g_usleep(g_rand_int_range(random, 0, 500));
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
    }

    g_autoptr(Mock) mock = deliver_all();
    g_autoptr(GHashTable) ids = g_hash_table_new(g_int_hash, g_int_equal);
    g_autofree char *litter = shell_output("find spool -type f ! -name '.install*'");
    unsigned finished = 0;

    for (guint i = 0; i < mock->profiles->len; i++) {
        ck_assert(
            g_hash_table_add(ids, ((Fieldprof__Wire__Profile *)mock->profiles->pdata[i])->id.data));
        finished += duration_of(mock, i) == 2;
    }
    ck_assert_uint_ge(finished, *done);
    ck_assert_uint_le(mock->stored, *done + KILLS + 1);
    ck_assert_uint_eq(mock_losses(mock, "refused"), 0);
    ck_assert_str_eq(litter, "");
}
END_TEST

START_TEST(a_checkpoint_is_sent_only_if_its_process_died)
{
    start_with_cap(0);
    checkpoint(1, 10);

    pid_t child = fork();

    if (child == 0)
        _exit(checkpoint(2, 20) || checkpoint(2, 21) || checkpoint(3, 30) || submit(3, 31, 1));
    wait_for_success(child);

    g_autoptr(Mock) mock = deliver_all();

    ck_assert_uint_eq(mock->stored, 3);
    ck_assert_uint_eq(duration_of(mock, 0), 31);
    ck_assert_uint_eq(duration_of(mock, 1), 21);
}
END_TEST

START_TEST(a_damaged_file_is_counted_and_spoils_nothing)
{
    static const char *const damage[] = {"truncate -s 0 $1", "truncate -s -1 $1", "echo >> $1",
                                         "dd if=/dev/zero of=$1 bs=20 count=1 conv=notrunc"};

    start_with_cap(0);
    for (uint32_t number = 0; number < 3; number++)
        submit(number, 1, 100);
    shell_ok("set -- spool/*/*/*.fpu; %s", damage[_i]);

    g_autoptr(Mock) mock = deliver_all();

    ck_assert_uint_eq(mock->stored, 3);
    ck_assert_uint_eq(mock_losses(mock, "spool_damaged"), 1);
}
END_TEST

START_TEST(a_file_size_limit_raises_no_signal)
{
    start_with_cap(0);

    pid_t child = fork();

    if (child == 0) {
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0});
        _exit(submit(1, 1, 5000) != -EFBIG);
    }
    wait_for_success(child);

    g_autoptr(Mock) mock = deliver_all();

    ck_assert_uint_eq(mock_losses(mock, "not_spooled"), 1);
}
END_TEST

START_TEST(is_private_and_stays_put_when_the_host_moves)
{
    start_with_cap(0);
    shell_ok("mkdir elsewhere");
    ck_assert_int_eq(chdir("elsewhere"), 0);
    submit(1, 1, 10);

    g_autofree char *modes = shell_output("cd ..; find spool -printf '%%y%%m\\n' | sort -u");

    ck_assert_str_eq(modes, "d700\nf600\n");
}
END_TEST

START_TEST(withdrawing_consent_erases_the_product_and_nothing_else)
{
    uint8_t before[DELIVERY_INSTALL_ID_SIZE];
    uint8_t after[DELIVERY_INSTALL_ID_SIZE];

    shell_ok("mkdir -p spool/app; touch spool/app/mine");
    start_with_cap(0);
    ck_assert_int_eq(delivery_install_id(before), 0);
    submit(1, 1, 10);
    checkpoint(2, 1);
    delivery_set_consent(false);
    ck_assert_int_eq(submit(3, 1, 10), -EPERM);
    ck_assert_int_eq(delivery_install_id(after), -EPERM);

    g_autofree char *left = shell_output("find spool -mindepth 1");

    ck_assert_str_eq(left, "spool/app\nspool/app/mine\n");
    delivery_set_consent(true);
    ck_assert_int_eq(delivery_install_id(after), 0);
    ck_assert_mem_ne(before, after, sizeof before);
}
END_TEST

static _Noreturn void report_as_child(int descriptor, uint32_t number,
                                      const uint8_t *parents_install)
{
    struct delivery_options options = {
        .product = "app", .spool = "unused", .parent_descriptor = descriptor};
    uint8_t install[DELIVERY_INSTALL_ID_SIZE];

    /* No file can be opened from here on. */
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){1, 1});
    _exit(delivery_start(&options) || delivery_install_id(install) ||
          memcmp(install, parents_install, sizeof install) != 0 || submit(number, 1, 300000) ||
          submit(number + 1, 1, 10));
}

START_TEST(children_that_share_a_descriptor_report_through_their_parent)
{
    uint8_t install[DELIVERY_INSTALL_ID_SIZE];
    pid_t children[4];

    start_with_cap(0);
    delivery_install_id(install);

    int descriptor = delivery_open_channel();

    ck_assert_int_eq(send(descriptor, "junk that is longer than the head of a piece", 44, 0), 44);
    for (uint32_t i = 0; i < G_N_ELEMENTS(children); i++)
        if ((children[i] = fork()) == 0)
            report_as_child(descriptor, 2 * i, install);
    for (size_t i = 0; i < G_N_ELEMENTS(children); i++)
        wait_for_success(children[i]);
    ck_assert_uint_eq(spooled(), 8);

    g_autoptr(Mock) mock = deliver_all();

    ck_assert_uint_eq(mock->stored, 9);
    for (guint i = 0; i < 8; i++) {
        const Fieldprof__Wire__Profile *profile = mock->profiles->pdata[i];
        g_autofree char *filler =
            g_strnfill(profile->id.data[0] % 2 ? 10 : 300000, (char)('a' + profile->id.data[0]));

        ck_assert_uint_eq(profile->n_labels, 1);
        ck_assert_uint_eq(profile->strings[0].len, strlen(filler));
        ck_assert_mem_eq(profile->strings[0].data, filler, strlen(filler));
    }
}
END_TEST

START_TEST(too_many_descriptors_are_refused_and_sending_goes_on)
{
    start_with_cap(0);
    for (int i = 0; i < 30; i++)
        ck_assert_int_ge(delivery_open_channel(), 0);
    ck_assert_int_eq(delivery_open_channel(), -EAGAIN);

    g_autoptr(Mock) mock = deliver_all();

    ck_assert_uint_eq(mock->stored, 1);
}
END_TEST

START_TEST(a_child_never_writes_to_a_reused_descriptor)
{
    struct delivery_options options = options_for(NULL);
    int hosts[2];
    char byte;

    start_with_cap(0);
    options.parent_descriptor = delivery_open_channel();
    ck_assert_int_eq(delivery_start(&options), 0);
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, hosts), 0);
    dup2(hosts[0], options.parent_descriptor);
    ck_assert_int_eq(submit(1, 1, 10), -EBADF);
    ck_assert_int_eq(recv(hosts[1], &byte, 1, MSG_DONTWAIT), -1);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("spool");
    TCase *tests = suite_add_case(suite, "spool");

    tcase_add_test(tests, the_cap_pushes_out_the_oldest_and_counts_them);
    tcase_add_test(tests, the_number_of_files_is_capped_too);
    tcase_add_test(tests, processes_that_share_a_full_spool_account_for_every_profile);
    tcase_add_test(tests, a_kill_at_any_moment_loses_nothing_that_was_spooled);
    tcase_add_test(tests, a_checkpoint_is_sent_only_if_its_process_died);
    tcase_add_loop_test(tests, a_damaged_file_is_counted_and_spoils_nothing, 0, 4);
    tcase_add_test(tests, a_file_size_limit_raises_no_signal);
    tcase_add_test(tests, is_private_and_stays_put_when_the_host_moves);
    tcase_add_test(tests, withdrawing_consent_erases_the_product_and_nothing_else);
    tcase_add_test(tests, children_that_share_a_descriptor_report_through_their_parent);
    tcase_add_test(tests, too_many_descriptors_are_refused_and_sending_goes_on);
    tcase_add_test(tests, a_child_never_writes_to_a_reused_descriptor);
    return suite;
}
