/* A TLS 1.3 client on BearSSL's primitives, since BearSSL itself stops at 1.2. Its hello offers no other version: one
 * that offered both would let a server of 1.2 sign with RSA-PSS, which BearSSL's engine cannot check. */
#pragma once
#include "net/tls_engine.h"

struct tls_engine *tls13_start(const struct tls_client *client);
