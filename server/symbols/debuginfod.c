#include "server/symbols/debuginfod.h"

#include "server/profile/scratch_file.h"

#include <curl/curl.h>
#include <stdio.h>
#include <unistd.h>

#define MAX_DOWNLOAD_BYTES ((curl_off_t)16 << 30)
#define CONNECT_SECONDS 10L
/* A server may have to unpack a package before it answers. */
#define SILENT_SECONDS 90L
#define SLOWEST_BYTES_PER_SECOND 1024L
#define MAX_REDIRECTS 5L
#define HTTP_OK 200

struct debuginfod {
    GPtrArray *urls;
    char *folder;
    CURL *curl;
};

static int watch_transfer(void *cancelled, curl_off_t expected, curl_off_t received,
                          curl_off_t to_send, curl_off_t sent)
{
    (void)to_send;
    (void)sent;
    return atomic_load((atomic_bool *)cancelled) || MAX(expected, received) > MAX_DOWNLOAD_BYTES;
}

static bool add_url(struct debuginfod *servers, const char *url, GError **error)
{
    const char *scheme = g_uri_peek_scheme(url);
    size_t length = strlen(url);

    if (g_strcmp0(scheme, "http") != 0 && g_strcmp0(scheme, "https") != 0)
        return refuse(error, ERROR_BAD_INPUT,
                      "a debuginfod server's address starts with http:// or https://");
    while (url[length - 1] == '/')
        length--;
    g_ptr_array_add(servers->urls, g_strndup(url, length));
    return true;
}

struct debuginfod *debuginfod_new(const char *const *urls, const char *folder,
                                  const atomic_bool *cancelled, GError **error)
{
    struct debuginfod *servers = g_new(struct debuginfod, 1);
    CURL *curl = curl_easy_init();

    *servers = (struct debuginfod){g_ptr_array_new_with_free_func(g_free), g_strdup(folder), curl};
    for (; *urls; urls++) {
        if (!add_url(servers, *urls, error)) {
            debuginfod_free(servers);
            return NULL;
        }
    }
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "fieldprof");
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, MAX_REDIRECTS);
    curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "");
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, SILENT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, SLOWEST_BYTES_PER_SECOND);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, watch_transfer);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, cancelled);
    return servers;
}

void debuginfod_free(struct debuginfod *servers)
{
    if (!servers)
        return;
    curl_easy_cleanup(servers->curl);
    g_ptr_array_unref(servers->urls);
    g_free(servers->folder);
    g_free(servers);
}

static size_t save_piece(char *piece, size_t one, size_t size, void *context)
{
    int fd = *(int *)context;

    (void)one;
    return lseek(fd, 0, SEEK_CUR) <= MAX_DOWNLOAD_BYTES && write_all(fd, piece, size) ? size : 0;
}

/* A file that the server lacks gives NULL and no error. */
static struct elf_file *download(struct debuginfod *servers, const char *url, GError **error)
{
    CURL *curl = servers->curl;
    int fd = scratch_file(servers->folder, NULL, 0, error);
    long status = 0;

    if (fd < 0)
        return NULL;
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, save_piece);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &fd);

    CURLcode result = curl_easy_perform(curl);

    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    if (result == CURLE_OK && status == HTTP_OK)
        return elf_file_adopt(fd, "", error);
    close(fd);
    if (result != CURLE_OK)
        set_error(error, ERROR_UNAVAILABLE, "%s", curl_easy_strerror(result));
    else if (status != ERROR_NOT_FOUND)
        set_error(error, ERROR_UNAVAILABLE, "it answered with status %ld", status);
    return NULL;
}

/* A server that fails leaves `urls`, and the first such failure is kept. */
static struct elf_file *fetch(struct debuginfod *servers, GPtrArray *urls, const char *build_id,
                              const char *kind, GError **failure)
{
    for (size_t i = 0; i < urls->len;) {
        const char *server = urls->pdata[i];
        g_autofree char *url = g_strdup_printf("%s/buildid/%s/%s", server, build_id, kind);
        g_autoptr(GError) error = NULL;
        g_autoptr(ElfFile) file = download(servers, url, &error);

        if (file && g_strcmp0(file->build_id, build_id) == 0)
            return g_steal_pointer(&file);

        /* An address may hold a password, which must stay out of the log. */
        const char *host = strrchr(server, '@');

        if ((file || error) && !*failure)
            set_error(failure, ERROR_UNAVAILABLE, "debuginfod server %s: %s",
                      host ? host + 1 : server,
                      error ? error->message : "it sent a file of another build");
        if (file || error)
            g_ptr_array_remove_index(urls, i);
        else
            i++;
    }
    return NULL;
}

bool debuginfod_search(struct debuginfod *servers, struct symbol_sources *sources,
                       const char *build_id, uint32_t rank, GError **error)
{
    g_autoptr(GPtrArray) urls = g_ptr_array_new();
    g_autoptr(GError) failure = NULL;

    g_ptr_array_extend(urls, servers->urls, NULL, NULL);
    sources->foreign = true;
    sources_offer(sources, fetch(servers, urls, build_id, "debuginfo", &failure));
    if (!sources_build_id(sources) && !rank)
        sources_offer(sources, fetch(servers, urls, build_id, "executable", &failure));

    const struct elf_file *dwarf = sources_dwarf_file(sources);

    if (dwarf && dwarf->supplement_id)
        sources->files[SOURCE_SUPPLEMENT] =
            fetch(servers, urls, dwarf->supplement_id, "debuginfo", &failure);
    if (sources_build_id(sources) || !failure)
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}
