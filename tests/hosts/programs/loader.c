/* Hosts that live in the allocator, the loader and the unwinder. */
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/hosts/programs/host.h"

typedef void plugin_function(void (*)(void));

HOST(hammers_malloc)
{
    hammer(4, churn_heap);
}

HOST(hammers_one_arena, .setting = "MALLOC_ARENA_MAX=1")
{
    hammer(4, churn_heap);
}

static void do_nothing(void)
{
}

/* Returns where the plugin lay. */
static void *visit_plugin(const char *name, const char *function, void (*callback)(void))
{
    void *plugin = open_plugin(name);
    plugin_function *call = find_in(plugin, function);
    Dl_info info;

    CHECK(dladdr(call, &info));
    call(callback);
    CHECK(dlclose(plugin) == 0);
    return info.dli_fbase;
}

static void visit_both_plugins(void)
{
    visit_plugin("first", "in_first", do_nothing);
    visit_plugin("other", "in_other", do_nothing);
}

HOST(hammers_dlopen)
{
    hammer(3, visit_both_plugins);
}

NAMED_FRAME static void called_by_first(void)
{
    work();
    KEEP_FRAME();
}

NAMED_FRAME static void called_by_other(void)
{
    work();
    work();
    KEEP_FRAME();
}

HOST(second_library_takes_the_address, .shows = COMPLETE ".*;in_other;called_by_other;work$",
     .spools = COMPLETE ".*;in_first;called_by_first;work$",
     .never = "in_first;called_by_other|in_other;called_by_first")
{
    for (unsigned reuses = 0; running() || reuses < 300;)
        reuses += visit_plugin("first", "in_first", called_by_first) ==
                  visit_plugin("other", "in_other", called_by_other);
}

NAMED_FRAME static void sleeps_in_first(void)
{
    nap(1500);
    KEEP_FRAME();
}

NAMED_FRAME static void sleeps_in_other(void)
{
    nap(1600);
    KEEP_FRAME();
}

HOST(sleeps_in_libraries_that_share_an_address, .shows = COMPLETE ".*;in_other;sleeps_in_other;",
     .never = "in_first;sleeps_in_other|in_other;sleeps_in_first")
{
    while (running()) {
        visit_plugin("first", "in_first", sleeps_in_first);
        visit_plugin("other", "in_other", sleeps_in_other);
    }
}

static int count_module(struct dl_phdr_info *info, size_t size, void *count)
{
    (void)info, (void)size;
    ++*(unsigned *)count;
    return 0;
}

static void count_modules(void)
{
    unsigned count = 0;

    dl_iterate_phdr(count_module, &count);
    CHECK(count >= 3);
}

HOST(hammers_dl_iterate_phdr)
{
    hammer(3, count_modules);
}

static int work_under_the_lock(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)info, (void)size, (void)unused;
    work_for(30);
    return 1;
}

HOST(holds_the_loaders_lock, .shows = COMPLETE ".*dl_iterate_phdr;work_under_the_lock;.*work$")
{
    while (running()) {
        dl_iterate_phdr(work_under_the_lock, NULL);
        nap(5000);
    }
}

/* The first upload loads a library, which takes the loader's other lock and then waits for this. */
static int exit_under_the_lock(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)info, (void)size, (void)unused;
    work_for(300);

    pid_t child = _Fork();

    if (child == 0)
        exit(0);
    CHECK(await_child(child) == 0);
    declare_undisturbed();
    exit(0);
}

HOST(exits_with_the_loaders_lock, .spools = "exit_under_the_lock;work_for;work$", .shows = "")
{
    dl_iterate_phdr(exit_under_the_lock, NULL);
    CHECK(!"reached");
}

static void take_backtrace(void)
{
    void *frames[64];

    CHECK(backtrace(frames, LENGTH(frames)) >= 3);
}

HOST(hammers_backtrace)
{
    hammer(3, take_backtrace);
}

static void use_the_loader(void)
{
    count_modules();
    take_backtrace();
    visit_both_plugins();
    churn_heap();
}

/* The child would inherit any lock that a profiler's thread held at the fork. */
HOST(children_use_the_loader)
{
    while (running()) {
        CHECK(await_child(start_child(use_the_loader)) == 0);
        work();
    }
}

/* The plugin's constructor calls this, with the loader's lock held. */
void (*on_plugin_load)(void);

static void fork_while_loading(void)
{
    CHECK(await_child(start_child(do_nothing)) == 0);
    work_for(10);
}

HOST(forks_in_a_constructor)
{
    on_plugin_load = fork_while_loading;
    while (running()) {
        visit_both_plugins();
        work_for(2);
    }
}

static void exit_while_loading(void)
{
    work_for(100);
    declare_undisturbed();
    exit(0);
}

HOST(exits_in_a_constructor, .spools = "exit_while_loading;work_for;work$", .shows = "")
{
    on_plugin_load = exit_while_loading;
    visit_both_plugins();
    CHECK(!"reached");
}

/* Such libraries, OpenGL's among them, share a small reserve with any private copy of libc. */
HOST(late_plugin_needs_static_tls)
{
    work_while_running();
    visit_plugin("static_tls", "in_static_tls", work);
}

HOST(keeps_dlerror)
{
    CHECK(!dlerror());
    while (running()) {
        CHECK(!dlopen("/dev/null/absent.so", RTLD_NOW));
        work();

        const char *error = dlerror();

        CHECK(error && strstr(error, "absent.so"));
    }
}

HOST(cxx_plugin_in_a_c_host)
{
    void *plugin = open_plugin("cxx");

    hammer(1, find_in(plugin, "throw_and_catch"));
    for (int i = 0; i < 20; i++) {
        ((void (*)(void))find_in(plugin, "exit_a_thread"))();
        ((void (*)(void))find_in(plugin, "cancel_a_thread"))();
    }
}

/* The program break is the host's alone while it doesn't call malloc(). */
HOST(moves_the_break)
{
    for (char *expected = sbrk(0); running();) {
        CHECK(sbrk(4096) == expected);
        work();
        CHECK(sbrk(-4096) == expected + 4096);
    }
}
