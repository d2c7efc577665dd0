#include "client/profile/aliases.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/base/clock.h"
#include "client/unwind/copier.h"
#include "client/unwind/modules.h"
#include "client/unwind/stack.h"

#define MOST_PIECES 64
#define MOST_ALIASES 16
#define COMPARED_BYTES 64

/* Listing the mappings stalls the host's own mmap() calls, so it gets rarer and rarer. */
#define FIRST_LISTING_INTERVAL (100 * MILLISECOND)
#define LONGEST_LISTING_INTERVAL (60 * SECOND)

/* For so long, a mapping that was seen to hold the module's code is taken to be still there. */
#define TRUST (100 * MILLISECOND)

/* An executable mapping of a file. */
struct piece {
    uintptr_t start;
    uintptr_t size;
    uint64_t offset;
    uint64_t inode;
};

struct pieces {
    struct piece loaded[MOST_PIECES]; /* of permanent modules */
    struct piece others[MOST_PIECES]; /* the latest, if there are more */
    size_t loaded_count;
    size_t other_count;
};

static struct alias {
    uintptr_t start;
    uintptr_t size;
    uintptr_t original;
    uint64_t compared_ns;
} aliases[MOST_ALIASES];

static size_t alias_count;
static uint64_t listed_ns;
static uint64_t listing_interval_ns;

/* As in "7f00-7f80 r-xp 014c4000 fe:00 247823 /usr/bin/node". */
static void add_line(struct pieces *pieces, char *line)
{
    struct piece piece = {.start = strtoull(line, &line, 16)};

    piece.size = strtoull(line + 1, &line, 16) - piece.start;
    if (strncmp(line, " r-x", strlen(" r-x")) != 0)
        return;
    piece.offset = strtoull(line + strlen(" r-xp"), &line, 16);
    piece.inode = strtoull(strchrnul(line + 1, ' '), NULL, 10);
    if (!piece.inode)
        return;
    /* The module's own code may begin or end inside a page. */
    if (!modules_find_permanent(piece.start + piece.size / 2))
        pieces->others[pieces->other_count++ % MOST_PIECES] = piece;
    else if (pieces->loaded_count < MOST_PIECES)
        pieces->loaded[pieces->loaded_count++] = piece;
}

static void list_pieces(struct pieces *pieces)
{
    int file = open("/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    char text[2 * PATH_MAX];
    size_t used = 0;

    if (file < 0)
        return;
    for (ssize_t size; (size = read(file, text + used, sizeof text - used)) > 0;) {
        char *line = text;

        used += size;
        for (char *end; (end = memchr(line, '\n', text + used - line)); line = end + 1) {
            *end = '\0';
            add_line(pieces, line);
        }
        used -= line - text;
        memmove(text, line, used);
    }
    close(file);
}

static void add_if_alias(const struct piece *other, const struct piece *loaded)
{
    uint64_t distance = other->offset - loaded->offset;

    if (other->inode == loaded->inode && distance < loaded->size && alias_count < MOST_ALIASES)
        aliases[alias_count++] = (struct alias){
            other->start, least(other->size, loaded->size - distance), loaded->start + distance};
}

static void find_aliases(uint64_t now)
{
    struct pieces pieces = {0};

    listed_ns = now;
    listing_interval_ns =
        least(greatest(2 * listing_interval_ns, FIRST_LISTING_INTERVAL), LONGEST_LISTING_INTERVAL);
    alias_count = 0;
    list_pieces(&pieces);
    for (size_t i = 0; i < least(pieces.other_count, MOST_PIECES); i++)
        for (size_t j = 0; j < pieces.loaded_count; j++)
            add_if_alias(&pieces.others[i], &pieces.loaded[j]);
}

static bool holds(struct alias *alias, uintptr_t address, uint64_t now)
{
    uintptr_t distance = (address - alias->start) & ~(uintptr_t)(COMPARED_BYTES - 1);
    unsigned char copies[2][COMPARED_BYTES];

    if (distance >= alias->size)
        return false;
    if (now - alias->compared_ns < TRUST)
        return true;
    if (!copier_copy(copies[0], alias->start + distance, COMPARED_BYTES) ||
        !copier_copy(copies[1], alias->original + distance, COMPARED_BYTES) ||
        memcmp(copies[0], copies[1], COMPARED_BYTES) != 0)
        return false;
    alias->compared_ns = now;
    return true;
}

static const struct alias *find(uintptr_t address, uint64_t now)
{
    for (size_t i = 0; i < alias_count; i++)
        if (holds(&aliases[i], address, now))
            return &aliases[i];
    return NULL;
}

uint64_t aliases_frame(uintptr_t address)
{
    uint64_t now = now_ns();
    const struct alias *alias = find(address, now);

    if (!alias && now - listed_ns >= listing_interval_ns) {
        find_aliases(now);
        alias = find(address, now);
    }

    uintptr_t original = alias ? alias->original + (address - alias->start) : 0;
    const struct mapping *mapping = alias ? modules_find_permanent(original) : NULL;

    return mapping ? frame_of(mapping->number, original - mapping->bias) : address;
}
