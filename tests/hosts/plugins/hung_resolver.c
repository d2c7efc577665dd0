/* A name service that never answers, as an LD_AUDIT module so that it reaches every link namespace.
 * A look-up creates the file "looking-up" in the working directory. */
#include <link.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

__attribute__((noreturn)) static void look_up(void)
{
    mknod("looking-up", S_IFREG | 0600, 0);
    for (;;)
        pause();
}

unsigned la_version(unsigned version)
{
    return version;
}

unsigned la_objopen(struct link_map *map, Lmid_t namespace, uintptr_t *cookie)
{
    (void)map, (void)namespace, (void)cookie;
    return LA_FLG_BINDTO | LA_FLG_BINDFROM;
}

uintptr_t la_symbind64(Elf64_Sym *symbol, unsigned index, uintptr_t *user, uintptr_t *definer,
                       unsigned *flags, const char *name)
{
    (void)index, (void)user, (void)definer, (void)flags;
    return strcmp(name, "getaddrinfo") == 0 ? (uintptr_t)look_up : symbol->st_value;
}
