/* Credential plugins: the programs that EKS, GKE, AKS and OIDC kubeconfigs name under `exec`. */
#pragma once
#include "kube/config/kubeconfig.h"

struct exec_plugin {
    const char *command, *api_version, *install_hint, *interactive_mode;
    text_list arguments, environment; /* NAME=value */
    const char *cluster_info;         /* JSON, for a plugin that asks for it; else NULL */
};

/* Reads a user's `exec` field. The result lives in the arena. */
struct exec_plugin *exec_plugin_parse(struct arena *arena, const struct kubeconfig_entry *user, struct error *err);
/* Runs the program, with no shell, and returns the `status` of its ExecCredential or NULL. It is killed at the
 * deadline, or after a limit that leaves time to log in. */
const struct json *exec_plugin_run(struct arena *arena, const struct exec_plugin *plugin, int64_t deadline,
                                   struct error *err);
