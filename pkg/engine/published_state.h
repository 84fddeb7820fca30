/* What the leading controller publishes about itself, in the ConfigMap NAME-status beside its own. */
#pragma once
#include "kube/client.h"
#include "settings/settings.h"

#define DEFAULT_CONFIGMAP "kubectl-autoscale/kubectl-autoscale"

/* The objects by which one installation is known. */
struct controller_home {
    const char *namespace, *name, *status_name;
};
/* From NAMESPACE/NAME. Fails with ERROR_USAGE. */
bool controller_home_parse(struct arena *arena, const char *configmap, struct controller_home *home, struct error *err);
/* The path of the ConfigMap that holds its settings. */
const char *controller_settings_path(struct arena *arena, const struct controller_home *home);
/* The query for one ConfigMap of that namespace: home->name or home->status_name. */
struct kube_query controller_home_query(struct arena *arena, const struct controller_home *home, const char *name);

struct engine_state {
    const char *name, *summary, *error, *problem; /* "" if none */
    const char *memory;                           /* to be stored; "" leaves what is stored */
    int64_t last_pass;                            /* 0 before the first */
};

enum controller_presence { CONTROLLER_UNKNOWN /* we may not read its state */, CONTROLLER_ABSENT, CONTROLLER_RUNNING };

/* Absent text is "". */
struct controller_state {
    enum controller_presence presence;
    const char *leader, *version;
    int64_t started, heartbeat;
    int64_t heartbeat_lasts; /* 0 once the controller has stopped */
    bool read_only;          /* its engines only say what they would do */
    text_list would_have;    /* then, the latest of those actions, newest first */
    VEC(struct engine_state) engines;
    const struct json *stored; /* the ConfigMap's data, when decoded */

    assignments flags;     /* without secrets */
    assignments last_good; /* the ConfigMap's data that is in force */
    bool has_last_good;
    const char *seen_digest;  /* of the data last examined */
    const char *seen_version; /* the ConfigMap's resourceVersion then */
    const char *rejection;    /* why that data was refused */
    assignments held_back;    /* settings whose change waits for a restart, with the values that they have meanwhile */
    bool configmap_deleted;
};

/* A state that is missing or may not be read is no failure: see `presence`. */
bool controller_state_read(struct kube *kube, struct arena *arena, const char *configmap,
                           struct controller_state *state, struct error *err);
/* From the status ConfigMap, which may be NULL. */
void controller_state_decode(struct arena *arena, const struct json *object, int64_t now,
                             struct controller_state *state);
/* The data of the status ConfigMap, as a JSON object. */
void controller_state_encode(const struct controller_state *state, struct buf *out);
/* The state itself, as members of an open JSON object. */
void controller_state_write_members(const struct controller_state *state, struct buf *out);
/* NULL unless a running controller has that engine on. */
const struct engine_state *controller_state_engine(const struct controller_state *state, const char *name);
/* What that engine last left in struct pass, even if no controller runs now; else "". */
const char *controller_state_memory(const struct controller_state *state, const char *engine);
/* The settings that a command should decide with, to be released: the controller's, with the command's own flags laid
 * over them. What cannot be read in a few seconds is left at its default. The controller's credentials, paths and
 * addresses are never taken. It fails only if `configmap` is wrong or the flags contradict the rest, with ERROR_USAGE.
 */
const struct settings *controller_settings_read(struct kube *kube, const char *configmap, const assignments *own_flags,
                                                struct error *err);
/* The same from the state and the settings ConfigMap, which may be NULL. On success `problem` says what was wrong with
 * the controller's settings, if anything was. */
const struct settings *controller_settings_resolve(const struct controller_state *state, const struct json *object,
                                                   const assignments *own_flags, struct error *problem);
