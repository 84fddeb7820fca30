/* Kubernetes Events, sent in the background so that no engine waits. Safe from any thread. */
#pragma once
#include "kube/client.h"
#include "kube/record.h"

struct events;
struct events *events_open(struct kube *kube, const char *identity);
/* Gives what is still queued a moment to go out. Ignores NULL. */
void events_close(struct events *events);

enum event_type { EVENT_NORMAL, EVENT_WARNING };
/* A repeat of a recent event raises that event's count, at most once a minute. A warning is logged as often; a normal
 * event tells of an action, and is always logged. Of the record, only the namespace, name and uid are read. */
void events_post(struct events *events, const struct kube_resource *resource, const struct record *about,
                 enum event_type type, const char *reason, const char *format, ...) PRINTF(6, 7);
/* The latest few normal events, newest first, each as a line that begins with the time at which it was first posted. */
text_list events_latest_actions(struct events *events, struct arena *arena);
