/* Copies bytes both ways between two sockets, with half-close and back-pressure. It keeps no buffer: bytes are peeked
 * at, and taken from one socket only as far as the other has accepted them. */
#pragma once
#include "wake/poller.h"

enum splice_side { SPLICE_CLIENT, SPLICE_POD, SPLICE_SIDES };
enum splice_flow { FLOW_OPEN, FLOW_BLOCKED, FLOW_ENDED };

struct splice {
    struct polled ends[SPLICE_SIDES];
    enum splice_flow flows[SPLICE_SIDES]; /* out of that side */
    bool broken;                          /* a side failed, so the other must not see an orderly end */
};

enum { SPLICE_CHUNK_BYTES = 64 << 10 };

void splice_start(struct os_poller *poller, struct splice *splice);
/* Handles one side's events, using a scratch buffer of SPLICE_CHUNK_BYTES. False once both flows have ended. */
bool splice_pump(struct os_poller *poller, struct splice *splice, enum splice_side side, uint32_t events,
                 char *scratch);
