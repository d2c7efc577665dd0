#include "server/http/body.h"

#include "server/profile/scratch_file.h"

#include <errno.h>
#include <unistd.h>

static bool move_to_disk(struct body *body, GError **error)
{
    body->file = scratch_file(body->budget->folder, body->memory ? body->memory->data : NULL,
                              body->size, error);
    if (body->file < 0)
        return false;
    body->on_disk = true;
    body->budget->memory_used -= body->size;
    body->budget->disk_used += body->size;
    g_clear_pointer(&body->memory, g_byte_array_unref);
    return true;
}

static bool fits_in_memory(const struct body *body, size_t more)
{
    const struct body_budget *budget = body->budget;
    size_t size = body->size + more;

    return !body->on_disk &&
           (size <= SMALL_BODY_BYTES ||
            (size <= MAX_MEMORY_BODY_BYTES && budget->memory_used + more <= budget->memory_limit));
}

bool body_append(struct body *body, const void *data, size_t size, GError **error)
{
    struct body_budget *budget = body->budget;

    if (fits_in_memory(body, size)) {
        if (!body->memory)
            body->memory = g_byte_array_sized_new(size);
        g_byte_array_append(body->memory, data, size);
        budget->memory_used += size;
    } else if (!body->trusted && budget->disk_used + size > budget->disk_limit) {
        return refuse(error, ERROR_UNAVAILABLE, "too many large uploads are under way");
    } else if (!body->on_disk && !move_to_disk(body, error)) {
        return false;
    } else if (write_all(body->file, data, size)) {
        budget->disk_used += size;
    } else {
        return refuse(error, ERROR_UNAVAILABLE, "cannot hold the body: %s", g_strerror(errno));
    }
    body->size += size;
    return true;
}

GBytes *body_bytes(const struct body *body, GError **error)
{
    if (!body->on_disk)
        return g_bytes_new_static(body->memory ? body->memory->data : (guint8 *)"", body->size);

    g_autoptr(GError) cause = NULL;
    g_autoptr(GMappedFile) mapping = g_mapped_file_new_from_fd(body->file, FALSE, &cause);

    if (!mapping)
        set_error(error, ERROR_UNAVAILABLE, "cannot hold the body: %s", cause->message);
    return mapping ? g_mapped_file_get_bytes(mapping) : NULL;
}

void body_clear(struct body *body)
{
    if (body->on_disk) {
        close(body->file);
        body->budget->disk_used -= body->size;
    } else if (body->memory) {
        g_byte_array_unref(body->memory);
        body->budget->memory_used -= body->size;
    }
    *body = (struct body){.budget = body->budget};
}
