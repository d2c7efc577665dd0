/* The stand-in for a build id, for a module that was linked without one.
 *
 * The reporter computes it from memory and the collector from the file, so it covers only what
 * both see and what strip leaves alone: the executable segments, less the ELF header. */
#ifndef FIELDPROF_PROTO_CODE_ID_H
#define FIELDPROF_PROTO_CODE_ID_H

#include <elf.h>
#include <stddef.h>
#include <stdint.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Starts as all zeros. */
struct code_id {
    XXH128_canonical_t hash;
};

/* Call for each PT_LOAD segment with PF_X, in order, with its p_filesz bytes and its p_offset. */
static inline void code_id_add_segment(struct code_id *id, const unsigned char *bytes, size_t size,
                                       uint64_t file_offset)
{
    size_t skipped = file_offset == 0 && size >= sizeof(Elf64_Ehdr) ? sizeof(Elf64_Ehdr) : 0;
    uint64_t seed = XXH128_hashFromCanonical(&id->hash).low64;

    XXH128_canonicalFromHash(&id->hash,
                             XXH3_128bits_withSeed(bytes + skipped, size - skipped, seed));
}

#endif
