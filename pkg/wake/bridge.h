/* Copies bytes both ways between two sockets, with half-close and back-pressure. It keeps no buffer: bytes are peeked
 * at, and taken from one socket only as far as the other has accepted them. */
#pragma once
#include "wake/poller.h"

enum side { CLIENT, POD, SIDE_COUNT };
enum flow { FLOW_OPEN, FLOW_BLOCKED, FLOW_ENDED };

struct bridge {
    struct polled ends[SIDE_COUNT];
    enum flow flows[SIDE_COUNT]; /* out of that side */
    bool broken;                 /* a side failed, so the other must not see an orderly end */
};

enum { BRIDGE_CHUNK_BYTES = 64 << 10 };

void bridge_start(int poller, struct bridge *bridge);
/* Handles one side's events, using a scratch buffer of BRIDGE_CHUNK_BYTES. False once both flows have ended. */
bool bridge_pump(int poller, struct bridge *bridge, enum side side, uint32_t events, char *scratch);
