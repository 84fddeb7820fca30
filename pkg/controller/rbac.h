/* The RBAC rules of the roles that `install` makes, each as a JSON array. Pure. */
#pragma once
#include "engine/engine.h"
#include "engine/published_state.h"

struct rbac_needs {
    const char *engines;
    bool read_only;              /* No verb but get, list and watch. */
    bool confined;               /* Only what a Role can grant. */
    bool has_management_cluster; /* Cluster API's objects are there, and not here. */
};

/* What the engines need wherever they work. */
const char *rbac_engine_rules(struct arena *arena, const struct rbac_needs *needs);
/* What it takes to query one Service, named [https:]SERVICE:PORT, through the API server. */
const char *rbac_proxy_rules(struct arena *arena, const char *service);
/* What the controller needs in its own namespace. */
const char *rbac_home_rules(struct arena *arena, const struct controller_home *home, const struct settings *settings,
                            bool confined);
/* The verbs on the resources of these CRDs, which are named PLURAL.GROUP. */
const char *rbac_crd_rules(struct arena *arena, const text_list *crds, const char *verbs);
