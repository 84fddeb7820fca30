/* The RBAC rules of the roles that `install` makes, each as a JSON array. Pure. */
#pragma once
#include "engine/engine.h"
#include "engine/published_state.h"

/* What the engines of these settings need throughout the cluster; if read-only, no verb but get, list and watch. */
const char *rbac_cluster_rules(struct arena *arena, const struct settings *settings, bool read_only);
/* What the controller needs in its own namespace. */
const char *rbac_home_rules(struct arena *arena, const struct controller_home *home, const struct settings *settings);
/* The verbs on the resources of these CRDs, which are named PLURAL.GROUP. */
const char *rbac_crd_rules(struct arena *arena, const text_list *crds, const char *verbs);
