/* What the host handles_secrets and the privacy test agree on. */
#ifndef FIELDPROF_TESTS_HOSTS_SECRETS_H
#define FIELDPROF_TESTS_HOSTS_SECRETS_H

#define SECRET_ON_STACK "SECRET-on-the-stack"

/* It could be an address, and none is mapped there. */
#define SECRET_WORD 0x3a5c96e1d4b7

#define GENERATED_NAME "generatedFunction"

#endif
