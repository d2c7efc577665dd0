#include "client/base/variable.h"

#include <stdlib.h>
#include <string.h>

const char *variable_text(const char *name)
{
    const char *value = secure_getenv(name);

    return value && value[strspn(value, SPACES)] ? value : NULL;
}

size_t variable_choice(const char *name, const char *const *words, size_t count)
{
    const char *text = variable_text(name);

    if (!text)
        return 0;
    text += strspn(text, SPACES);

    size_t size = strcspn(text, SPACES);

    for (size_t i = 0; i < count; i++)
        if (strlen(words[i]) == size && strncasecmp(text, words[i], size) == 0)
            return i + 1;
    return 0;
}

bool variable_is_on(const char *name)
{
    static const char *const refusals[] = {"0", "no", "off", "false"};

    return variable_text(name) &&
           !variable_choice(name, refusals, sizeof refusals / sizeof *refusals);
}
