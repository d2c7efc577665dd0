/* The dashboard's files, bundled when the program was built. */
#ifndef FIELDPROF_WEB_ASSETS_H
#define FIELDPROF_WEB_ASSETS_H

#include <stddef.h>

/* The dashboard needs no more than this. */
#define WEB_CONTENT_SECURITY_POLICY                                                                \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "                    \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "            \
    "require-trusted-types-for 'script'"

/* All of it is static. The files hold no data, so they need no token. */
struct web_asset {
    const char *path; /* "/" is the page; its views differ only after the "#" */
    const char *content_type;
    const char *etag;  /* as the header has it: weak, since it stands for both encodings */
    const char *bytes; /* followed by a NUL */
    size_t size;
    const char *gzip_bytes;
    size_t gzip_size;
};

/* Ends with a zeroed entry. */
extern const struct web_asset web_assets[];

/* Returns NULL if there is no such file. Any thread. */
const struct web_asset *web_asset_find(const char *path);

#endif
