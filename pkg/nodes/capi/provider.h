/* The provider of machines, Cluster API: it lists the node groups, resizes them and removes single machines. */
#pragma once
#include "kube/client.h"
#include "model/packing/cluster_snapshot.h"
#include "settings/settings.h"

struct provider;

/* Whether the settings put Cluster API's objects in another cluster than the nodes. */
static inline bool provider_is_elsewhere(const struct settings *settings) {
    return !text_empty(settings->cloud_config) || settings->cloud_config_authoritative;
}
/* Uses `home` unless the provider is elsewhere. Makes no request. */
struct provider *provider_open(struct kube *home, const struct settings *settings, bool watch, struct error *err);
void provider_close(struct provider *provider);

/* Adds the groups to a snapshot that has its nodes. They are valid until the next call. ERROR_NOT_FOUND means that the
 * provider is not installed. */
bool provider_observe(struct provider *provider, struct arena *arena, const struct settings *settings,
                      struct cluster_snapshot *snapshot, struct error *err);
/* Sets `problems` to a line for each name in the settings' list that is not that of exactly one group, if any. */
bool provider_check_list(struct provider *provider, struct arena *arena, const struct settings *settings,
                         text_list *problems, struct error *err);
/* Writes only while the size is still the observed one, and fails with ERROR_CONFLICT otherwise. Lowering it is for
 * size that has no machine behind it. */
bool provider_resize(struct provider *provider, const struct node_group *group, int64_t size, struct error *err);

/* Removing one particular machine takes two writes: mark it, then shrink its group. */

/* Names a machine and its group, in a form that can be stored. */
const char *provider_machine_id(struct arena *arena, const struct node_group *group,
                                const struct group_machine *machine);

/* A machine and its group as they are now, read past every cache. */
struct machine_state {
    bool going;                /* it is being deleted, or is gone */
    bool marked;               /* by us */
    const char *node;          /* the name of its node, or "" */
    int64_t size, live;        /* the group's, and how many of its machines are not being deleted */
    const char *cannot_shrink; /* why the group must not shrink, or NULL */
    bool settling;             /* the provider has yet to act on an earlier change, or another of our marks stands */
    const struct machine_handle *handle;
};
/* ERROR_USAGE means that the id is not one of ours. */
bool provider_inspect(struct provider *provider, struct arena *arena, const char *machine_id,
                      struct machine_state *state, struct error *err);

/* Each of these fails with ERROR_CONFLICT if its object has changed since the inspection, and is never retried. */
bool provider_mark(struct provider *provider, const struct machine_state *state, struct error *err);
bool provider_shrink(struct provider *provider, const struct machine_state *state, struct error *err);
/* First makes sure that no earlier shrink can still arrive: without the mark, that would remove some other machine. */
bool provider_unmark(struct provider *provider, const struct machine_state *state, struct error *err);
