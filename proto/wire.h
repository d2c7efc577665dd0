/* The wire format's generated types, and the constants that protobuf can't express. */
#ifndef FIELDPROF_PROTO_WIRE_H
#define FIELDPROF_PROTO_WIRE_H

#include "proto/fieldprof.pb-c.h"

#define WIRE_MAGIC UINT64_C(0x667270646c656966)

/* How the magic field encodes: the first bytes of every upload. */
#define WIRE_SIGNATURE "\tfieldprf"

#define WIRE_PROFILE_ID_SIZE 16

#endif
