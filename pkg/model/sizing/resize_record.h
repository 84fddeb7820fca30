/* How a pod's note changes with what we ask and with what the kubelet answers. Pure. */
#pragma once
#include "model/sizing/resize_facts.h"

/* A copy of the pod's note that may be changed, or a first one. */
struct resize_note *resize_record_open(struct arena *arena, const struct pod *pod);
/* Ends the doubt over each raise that has reached the pod's cgroup, or was never made. Returns whether any ended. */
bool resize_record_confirm(struct resize_note *note, const struct resize_facts *facts);
/* Notes what in the spec the kubelet has refused, so that it is not asked for again at once. */
void resize_record_refusal(struct arena *arena, struct resize_note *note, const struct pod *pod, int64_t now);
/* Notes that the deferred growth of this resource gives way to another change. */
void resize_record_deferral(struct arena *arena, struct resize_note *note, const struct pod *pod, enum resource r,
                            int64_t now);
/* Notes that a lower memory limit was refused, in these words. */
void resize_record_kept_limit(struct resize_note *note, const char *reason, int64_t now);
/* Notes the resize that is about to be asked for. */
void resize_record_request(struct resize_note *note, const struct resize_facts *facts,
                           const struct resize_decision *decision);

/* After this many repeats of a raise we stop. Only the first half may go to a container that is down. */
enum { RESIZE_MAX_REPEATS = 16 };
