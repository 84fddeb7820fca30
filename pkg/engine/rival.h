/* Whether another controller is doing an engine's work. A Lease, ConfigMap or pod counts as evidence only in a
 * namespace that an administrator stands behind: kube-system, our own, the one that the engine is confined to, one of
 * the setting rival-namespaces, or one with a service account that a ClusterRoleBinding lets do the rival's work
 * everywhere. */
#pragma once
#include "engine/engine.h"

enum rival_kind { RIVAL_RECOMMENDER, RIVAL_UPDATER, RIVAL_NODE_AUTOSCALER };

struct rival {
    const char *program;  /* "Karpenter", "the VPA updater"; NULL if there is no rival */
    const char *evidence; /* "Lease kube-system/vpa-updater" */
};

struct rival_watch;
/* It needs the env's kube and caches, and pods for RIVAL_UPDATER; the texts may be NULL. The env must outlive it. */
struct rival_watch *rival_watch_open(const struct engine_env *env, enum rival_kind kind);
/* Until the next call, evidence also counts in these comma-separated namespaces. */
void rival_watch_trust(struct rival_watch *watch, const char *namespaces);
void rival_watch_close(struct rival_watch *watch);
/* Makes no request unless there is evidence. Fails if it cannot tell, and then the engine must not write either. */
bool rival_find(struct rival_watch *watch, const struct settings *settings, struct arena *arena, struct rival *found,
                struct error *err);

/* Whether a status that was written under the VPA recommender's field manager at this time is recent. Whoever may write
 * the status can forge that, so it may hold back the VPA's own namespace and no more. */
bool rival_wrote_lately(int64_t written, int64_t now);

/* What rival_find needs for each kind of rival, and for any. `install` grants them. */
extern const struct permission *const rival_sign_permissions[];
extern const struct permission rival_permissions[];
