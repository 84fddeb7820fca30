/* The workloads that sleep with nothing but their policy's query to wake them. It is the engine's published memory, so
 * that one whose policy is deleted comes up even if no controller could act at the time. For the engine's task only. */
#pragma once
#include "base/map.h"
#include "engine/engine.h"
#include "horizontal/lanes.h"
#include "horizontal/review.h"

/* Zero is empty. */
struct roster {
    struct map entries; /* by the policy's key */
    bool changed;
    struct buf text;
    int64_t encode_at, check_at;
    size_t jobs_out;
};

/* Takes in what the previous leader published. */
bool roster_inherit(struct roster *roster, const struct engine_env *env, struct error *err);
/* After each complete review of a policy. */
void roster_note_review(struct roster *roster, const struct policy *policy, const struct review *review);
/* A policy has gone. The first attempt to raise its target is the tracker's own. */
void roster_note_removal(struct roster *roster, int64_t now);
/* Raises the targets whose policies are not keys of `policies`, and sets the pass's memory and next time. */
void roster_advance(struct roster *roster, const struct map *policies, const struct engine_env *env,
                    struct lanes *lanes, struct pass *pass);
void roster_release(struct roster *roster);
