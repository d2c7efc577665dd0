#include "client/delivery/spool.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/base/clock.h"
#include "client/delivery/folder.h"

#define INSTALL_FILE ".install"
#define DRAFT_SUFFIX ".draft"
/* Apart from DRAFT_SUFFIX because a kill while writing one loses no whole profile. */
#define CHECKPOINT_DRAFT_SUFFIX ".update"
#define ID_DIGITS (ENVELOPE_ID_TEXT_SIZE - 1)
#define TIME_DIGITS 16

/* When the files are too many, this many go at once, so that few exits list them twice. */
#define OLDEST_COUNT 16

struct survey {
    uint64_t bytes;
    size_t files;
    struct spool_entry oldest[OLDEST_COUNT]; /* in order */
    size_t oldest_count;
};

static bool parse_ready_name(const char *name, size_t *size)
{
    size_t length = strlen(name);
    char *rest;

    if (length <= TIME_DIGITS + ID_DIGITS || length >= SPOOL_NAME_SIZE ||
        name[TIME_DIGITS] != '-' ||
        strcmp(name + length - strlen(SPOOL_READY_SUFFIX), SPOOL_READY_SUFFIX) != 0)
        return false;
    *size = strtoul(name + TIME_DIGITS + 1, &rest, 10);
    return *rest == '-' &&
           *size <= ENVELOPE_HEAD_LIMIT + ENVELOPE_PROFILE_LIMIT + ENVELOPE_TAIL_LIMIT;
}

/* `name` starts with the profile's id. */
static void make_ready(int folder, const char *name, size_t size, const struct losses *carried)
{
    char ready[SPOOL_NAME_SIZE];
    int reasons = LOSS_REASON_COUNT;
    size_t length = snprintf(ready, sizeof ready, "%0*" PRIx64 "-%u-%.*s", TIME_DIGITS,
                             clock_ns(CLOCK_REALTIME), (unsigned)size, ID_DIGITS, name);

    while (reasons && !carried->counts[reasons - 1])
        reasons--;
    for (int reason = 0; reason < reasons; reason++)
        length +=
            snprintf(ready + length, sizeof ready - length, "-%" PRIu64, carried->counts[reason]);
    memcpy(ready + length, SPOOL_READY_SUFFIX, sizeof SPOOL_READY_SUFFIX);
    renameat(folder, name, folder, ready);
}

static struct losses carried_losses(const char *ready_name)
{
    const char *id = strchr(ready_name + TIME_DIGITS + 1, '-') + 1;
    char *rest = strchr(id, '-');
    struct losses carried = {0};

    for (int reason = 0; reason < LOSS_REASON_COUNT && rest && *rest == '-'; reason++)
        carried.counts[reason] = strtoull(rest + 1, &rest, 10);
    return carried;
}

static void take_over_if_orphaned(int folder, const char *name, void *context)
{
    struct stat status;
    char *suffix;

    (void)context;
    if (strlen(name) <= ID_DIGITS || name[ID_DIGITS] != '.' || name[0] == '.')
        return;

    pid_t owner = strtol(name + ID_DIGITS + 1, &suffix, 10);

    if (owner <= 0 || kill(owner, 0) == 0 || errno != ESRCH)
        return;
    if (strcmp(suffix, SPOOL_CHECKPOINT_SUFFIX) == 0 && fstatat(folder, name, &status, 0) == 0)
        make_ready(folder, name, status.st_size, &(struct losses){0});
    else if (strcmp(suffix, CHECKPOINT_DRAFT_SUFFIX) == 0)
        unlinkat(folder, name, 0);
    else if (strcmp(suffix, DRAFT_SUFFIX) == 0 && unlinkat(folder, name, 0) == 0)
        losses_add(LOSS_SPOOL_DAMAGED, 1);
}

static void list_if_ready(int folder, const char *name, void *context)
{
    struct spool_listing *listing = context;
    size_t size;

    (void)folder;
    if (!parse_ready_name(name, &size))
        return;

    struct spool_entry *entry = array_add(&listing->entries);

    if (!entry) {
        listing->incomplete = true;
        return;
    }
    memcpy(entry->name, name, strlen(name) + 1);
    entry->size = size;
}

static int compare_entries(const void *left, const void *right)
{
    return strcmp(((const struct spool_entry *)left)->name,
                  ((const struct spool_entry *)right)->name);
}

struct spool_listing spool_list(int folder)
{
    struct spool_listing listing = {0};

    folder_visit(folder, take_over_if_orphaned, NULL);
    folder_visit(folder, list_if_ready, &listing);
    if (listing.entries.count)
        qsort(listing.entries.items, listing.entries.count, sizeof(struct spool_entry),
              compare_entries);
    return listing;
}

bool spool_discard(int folder, const struct spool_entry *entry, enum loss_reason reason)
{
    struct losses carried = carried_losses(entry->name);

    if (unlinkat(folder, entry->name, 0) != 0)
        return errno == ENOENT;
    losses_add_all(&carried);
    losses_add(reason, 1);
    return true;
}

static void keep_if_among_oldest(struct survey *survey, const char *name, size_t size)
{
    size_t place = survey->oldest_count;

    while (place && strcmp(name, survey->oldest[place - 1].name) < 0)
        place--;
    if (place == OLDEST_COUNT)
        return;
    if (survey->oldest_count < OLDEST_COUNT)
        survey->oldest_count++;
    memmove(&survey->oldest[place + 1], &survey->oldest[place],
            (survey->oldest_count - place - 1) * sizeof *survey->oldest);
    memcpy(survey->oldest[place].name, name, strlen(name) + 1);
    survey->oldest[place].size = size;
}

static void survey_and_claim_losses(int folder, const char *name, void *context)
{
    struct survey *survey = context;
    size_t size;

    if (parse_ready_name(name, &size)) {
        survey->bytes += size;
        survey->files++;
        keep_if_among_oldest(survey, name, size);
    } else {
        losses_claim(folder, name);
        take_over_if_orphaned(folder, name, NULL);
    }
}

static void make_room(int folder, uint64_t cap, size_t needed)
{
    struct survey survey;

    do {
        survey = (struct survey){.bytes = needed, .files = 1};
        folder_visit(folder, survey_and_claim_losses, &survey);

        bool too_many = survey.files > SPOOL_FILE_LIMIT;

        for (size_t i = 0; i < survey.oldest_count && (survey.bytes > cap || too_many); i++) {
            if (!spool_discard(folder, &survey.oldest[i], LOSS_SPOOL_FULL))
                return;
            survey.bytes -= survey.oldest[i].size;
            survey.files--;
        }
    } while (survey.oldest_count && (survey.bytes > cap || survey.files > SPOOL_FILE_LIMIT));
}

static int read_or_make_install_id(int product, uint8_t id[DELIVERY_INSTALL_ID_SIZE])
{
    int error = folder_read(product, INSTALL_FILE, id, DELIVERY_INSTALL_ID_SIZE);

    if (error != -ENOENT && error != -EBADMSG)
        return error;
    if (getrandom(id, DELIVERY_INSTALL_ID_SIZE, GRND_NONBLOCK) != DELIVERY_INSTALL_ID_SIZE)
        return -EAGAIN;
    error = folder_publish(product, INSTALL_FILE, id, DELIVERY_INSTALL_ID_SIZE, error == -EBADMSG);
    return error == -EEXIST ? folder_read(product, INSTALL_FILE, id, DELIVERY_INSTALL_ID_SIZE)
                            : error;
}

int spool_install_id(const struct settings *settings, uint8_t id[DELIVERY_INSTALL_ID_SIZE])
{
    int product = folder_open_product(settings, true);

    if (product < 0)
        return product;

    int error = read_or_make_install_id(product, id);

    close(product);
    return error;
}

static int write_envelope(int folder, const uint8_t *id, const struct envelope *envelope,
                          bool checkpoint)
{
    char id_text[ENVELOPE_ID_TEXT_SIZE];
    char draft[SPOOL_NAME_SIZE];
    char whole[SPOOL_NAME_SIZE];
    pid_t self = getpid();

    envelope_id_text(id_text, id);
    snprintf(draft, sizeof draft, "%s.%d%s", id_text, self,
             checkpoint ? CHECKPOINT_DRAFT_SUFFIX : DRAFT_SUFFIX);
    snprintf(whole, sizeof whole, "%s.%d" SPOOL_CHECKPOINT_SUFFIX, id_text, self);

    int error = folder_write(folder, draft, envelope->parts, ENVELOPE_PART_COUNT);

    if (error)
        return error;
    if (renameat(folder, draft, folder, whole) != 0) {
        error = -errno;
        unlinkat(folder, draft, 0);
        return error;
    }
    /* Should this fail, the profile is safe as a checkpoint. */
    if (!checkpoint)
        make_ready(folder, whole, envelope->size, &envelope->losses);
    return 0;
}

int spool_put(const struct settings *settings, const uint8_t id[WIRE_PROFILE_ID_SIZE],
              const void *profile, size_t size, bool checkpoint)
{
    uint8_t install[DELIVERY_INSTALL_ID_SIZE];
    struct losses losses = {0};
    struct envelope envelope;

    if (size > settings->spool_bytes)
        return -EFBIG;

    bool has_install = spool_install_id(settings, install) == 0;
    int folder = folder_open_collector(settings, true);

    if (folder < 0)
        return folder;
    if (!checkpoint) {
        if (settings->spool_bytes != SPOOL_UNLIMITED)
            make_room(folder, settings->spool_bytes,
                      ENVELOPE_HEAD_LIMIT + size + ENVELOPE_TAIL_LIMIT);
        losses = losses_take();
    }
    envelope_wrap(&envelope, profile, size, has_install ? install : NULL, &losses);

    int error = write_envelope(folder, id, &envelope, checkpoint);

    if (error)
        losses_add_all(&losses);
    close(folder);
    return error;
}

static void move_if_ready(int folder, const char *name, void *context)
{
    size_t size;

    if (parse_ready_name(name, &size))
        renameat(folder, name, *(int *)context, name);
    else
        losses_claim(folder, name);
}

void spool_take_unaddressed(const struct settings *settings)
{
    int product = folder_open_product(settings, false);

    if (product < 0)
        return;

    int from = folder_open_inside(product, SETTINGS_UNADDRESSED_FOLDER, false);
    int to = from < 0 ? from : folder_open_inside(product, settings->collector_folder, true);

    if (to >= 0) {
        folder_visit(from, take_over_if_orphaned, NULL);
        folder_visit(from, move_if_ready, &to);
        close(to);
    }
    if (from >= 0)
        close(from);
    close(product);
}
