/* Bytes as hexadecimal digits, and back. */
#ifndef FIELDPROF_PROFILE_HEX_H
#define FIELDPROF_PROFILE_HEX_H

#include <stddef.h>
#include <stdint.h>

/* Writes two lower-case digits for each byte, and a NUL. Returns `text`. */
char *hex_encode(const uint8_t *bytes, size_t size, char *text);

/* Reads two digits for each byte. The caller has checked them. */
void hex_decode(const char *text, uint8_t *bytes, size_t size);

#endif
