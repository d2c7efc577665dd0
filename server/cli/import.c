/* `fieldprof import`: posts many files at once, so that they share commits. */
#include "server/cli/import.h"

#include "server/cli/client.h"
#include "server/cli/output.h"
#include "server/formats/gperftools_read.h"
#include "server/formats/import.h"
#include "server/profile/time_text.h"
#include "server/symbols/elf_file.h"

#include <errno.h>
#include <fts.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>

/* Most of a worker's time goes in waiting for a commit, which takes in all that are waiting. */
#define WORKERS 16
/* Larger files go one at a time, which bounds memory. */
#define LARGE_FILE_BYTES (1 << 20)
#define BLOCK_BYTES 65536

struct job {
    struct client *client;
    GHashTable *parameters;
    GString *identity; /* what makes an id, besides the content */
    GPtrArray *paths;
    struct progress *progress;
    atomic_uint next;
    pthread_mutex_t large_file;

    pthread_mutex_t lock; /* for the rest */
    int64_t stored, duplicates;
    json_t *failures;
    GError *fatal; /* one that every other file would meet too */
};

static GBytes *read_file(const char *path, GError **error)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    g_autoptr(GByteArray) content = g_byte_array_new();

    for (size_t size = 0; file && !feof(file) && !ferror(file) && size <= MAX_UNPACKED_BYTES;) {
        g_byte_array_set_size(content, size + BLOCK_BYTES);
        size += fread(content->data + size, 1, BLOCK_BYTES, file);
        g_byte_array_set_size(content, size);
    }

    int fault = !file || ferror(file) ? errno : 0;

    if (file && file != stdin)
        fclose(file);
    if (!fault && content->len <= MAX_UNPACKED_BYTES)
        return g_byte_array_free_to_bytes(g_steal_pointer(&content));
    if (fault)
        set_error(error, ERROR_BAD_INPUT, "%s", g_strerror(fault));
    else
        set_error(error, ERROR_TOO_LARGE, "it is over the limit of %zu MiB",
                  MAX_UNPACKED_BYTES >> 20);
    return NULL;
}

/* Only of the very file that ran. A rebuilt one may have the same inode, but is younger than the
 * profile. */
static char *find_build_id(const char *path, uint64_t inode, void *profile_status)
{
    const struct timespec *written = &((const struct stat *)profile_status)->st_mtim;
    struct stat status;

    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_ino != inode ||
        status.st_ctim.tv_sec > written->tv_sec ||
        (status.st_ctim.tv_sec == written->tv_sec && status.st_ctim.tv_nsec > written->tv_nsec))
        return NULL;

    g_autoptr(ElfFile) file = elf_file_open(path, NULL);

    return file ? g_strdup(file->build_id) : NULL;
}

static json_t *post_file(struct job *job, const char *path, struct stat *status, GError **error)
{
    g_autoptr(GBytes) content = read_file(path, error);

    if (!content)
        return NULL;

    gsize size = 0;
    const void *data = g_bytes_get_data(content, &size);
    XXH128_hash_t hash = XXH3_128bits(data, size);
    g_autofree char *id = g_strdup_printf("%016" PRIx64 "%016" PRIx64 "%s", hash.high64, hash.low64,
                                          job->identity->str);
    g_autoptr(GBytes) body = gperftools_add_build_ids(content, find_build_id, status);
    g_autoptr(GHashTable) parameters = parameters_copy(job->parameters);

    parameters_set(parameters, "id", id);
    return client_json(job->client, &(struct call){"POST", "profiles", parameters, body, NULL},
                       error);
}

static bool is_fatal(const GError *error)
{
    return error->code == ERROR_UNAUTHORIZED || error->code == ERROR_UNAVAILABLE ||
           error->code == ERROR_NOT_FOUND;
}

static void account_for(struct job *job, const char *path, const json_t *reply, const GError *error)
{
    const json_t *note = NULL;
    size_t i = 0;

    job->stored += member_integer(reply, "stored");
    job->duplicates += member_integer(reply, "duplicates");
    json_array_foreach (json_object_get(reply, "notes"), i, note) {
        print_notice("%s: %s", path, json_string_value(note) ?: "");
    }
    if (!error)
        return;
    if (is_fatal(error)) {
        job->fatal = job->fatal ?: g_error_copy(error);
        job->next = job->paths->len;
        return;
    }

    g_autofree char *name = g_utf8_make_valid(path, -1);

    print_notice("%s: %s", path, error->message);
    json_array_append_new(job->failures,
                          json_pack("{ssss}", "file", name, "error", error->message));
}

static void *work(void *context)
{
    struct job *job = context;

    for (unsigned i = job->next++; i < job->paths->len; i = job->next++) {
        const char *path = job->paths->pdata[i];
        g_autoptr(GError) error = NULL;
        struct stat status = {0};
        bool large = stat(path, &status) == 0 && status.st_size > LARGE_FILE_BYTES;

        if (large)
            pthread_mutex_lock(&job->large_file);

        json_auto_t *reply = post_file(job, path, &status, &error);

        if (large)
            pthread_mutex_unlock(&job->large_file);
        pthread_mutex_lock(&job->lock);
        account_for(job, path, reply, error);
        pthread_mutex_unlock(&job->lock);
        progress_add(job->progress, 1);
    }
    return NULL;
}

static void run_workers(struct job *job)
{
    g_autoptr(Progress) progress = progress_new("Importing", job->paths->len);
    pthread_t workers[WORKERS];
    size_t started = 0;

    job->progress = progress;
    /* This thread is one of them, so that the job gets done even if no other starts. */
    while (started + 1 < MIN(WORKERS, job->paths->len) &&
           pthread_create(&workers[started], NULL, work, job) == 0)
        started++;
    work(job);
    while (started > 0)
        pthread_join(workers[--started], NULL);
}

static int compare_entries(const FTSENT **one, const FTSENT **other)
{
    return strcmp((*one)->fts_name, (*other)->fts_name);
}

/* What can't be read is listed too, so that trying it reports why. Hidden files are not. */
static void add_paths(GPtrArray *paths, char *argument)
{
    FTS *walk = strcmp(argument, "-") != 0 && g_file_test(argument, G_FILE_TEST_IS_DIR)
                    ? fts_open((char *[]){argument, NULL}, FTS_LOGICAL, compare_entries)
                    : NULL;

    if (!walk) {
        g_ptr_array_add(paths, g_strdup(argument));
        return;
    }
    for (FTSENT *entry = fts_read(walk); entry; entry = fts_read(walk)) {
        if (entry->fts_level > FTS_ROOTLEVEL && entry->fts_name[0] == '.')
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_F || entry->fts_info == FTS_DNR ||
                 entry->fts_info == FTS_NS)
            g_ptr_array_add(paths, g_strdup(entry->fts_path));
    }
    fts_close(walk);
}

/* A relative time would give another id each time, so the id goes by the time as it was typed. */
static bool read_options(const struct invocation *invocation, struct job *job, GError **error)
{
    static const char *const reserved[] = {"id", "time", "format", NULL};
    const char *time = request_text(&invocation->given, "time");
    const char *format = request_text(&invocation->given, "format");
    g_autoptr(GString) packed = g_string_new(NULL);
    g_auto(Labels) labels = {0};

    if (!invocation_labels(invocation, &labels, error) ||
        !request_time(&invocation->given, "time", &(int64_t){0}, error))
        return false;
    for (size_t i = 0; i < labels.count; i++) {
        if (g_strv_contains(reserved, labels.items[i].name))
            return refuse(error, ERROR_BAD_INPUT, "a label can't be called %s",
                          labels.items[i].name);
        parameters_set(job->parameters, labels.items[i].name, labels.items[i].value);
    }
    if (time)
        parameters_set(job->parameters, "time", time);
    if (format)
        parameters_set(job->parameters, "format", format);
    labels_set(&labels, "time", time);
    labels_pack(&labels, packed);
    g_string_printf(job->identity, "%016" PRIx64, (uint64_t)XXH3_64bits(packed->str, packed->len));
    return true;
}

static void print_result(const struct invocation *invocation, const struct job *job)
{
    size_t failed = json_array_size(job->failures);
    g_autoptr(GString) line = g_string_new(NULL);

    if (invocation_switch(invocation, "json")) {
        json_auto_t *result = json_pack("{sIsIsO}", "stored", (json_int_t)job->stored, "duplicates",
                                        (json_int_t)job->duplicates, "failed", job->failures);

        print_json(result);
        return;
    }
    g_string_printf(line, "Imported %s", readable_count(job->stored, "profile").text);
    if (job->duplicates)
        g_string_append_printf(line, "; %" PRId64 " %s there already", job->duplicates,
                               job->duplicates == 1 ? "was" : "were");
    if (failed)
        g_string_append_printf(line, "; refused %s", readable_count((int64_t)failed, "file").text);
    print_line(stdout, "%s.", line->str);
}

bool run_import(struct invocation *invocation, GError **error)
{
    g_autoptr(GHashTable) parameters = parameters_new();
    g_autoptr(GString) identity = g_string_new(NULL);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    json_auto_t *failures = json_array();
    struct job job = {
        .parameters = parameters,
        .identity = identity,
        .paths = paths,
        .large_file = PTHREAD_MUTEX_INITIALIZER,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .failures = failures,
    };

    if (!read_options(invocation, &job, error))
        return false;
    for (size_t i = 0; i < invocation->argument_count; i++)
        add_paths(paths, invocation->arguments[i]);
    if (paths->len == 0)
        return refuse(error, ERROR_BAD_INPUT, "there is no file in %s", invocation->arguments[0]);
    job.client = client_open(invocation, CLIENT_WRITES, error);
    if (!job.client)
        return false;
    run_workers(&job);
    client_close(job.client);
    if (!job.fatal || job.stored > 0)
        print_result(invocation, &job);
    invocation->exit_status = json_array_size(failures) > 0;
    if (job.fatal)
        g_propagate_error(error, job.fatal);
    return !job.fatal;
}
