/* Gives each workload of a labelled namespace a VPA of ours, and takes it away again. */
#pragma once
#include "vertical/recommender/pass.h"

struct enroller;
/* The calling task is woken when an enrolled namespace or its workloads change. `namespace` is NULL or "" for all. */
struct enroller *enroller_open(const struct engine_env *env, const char *namespace);
void enroller_close(struct enroller *enroller);
/* It does nothing where we may not list namespaces. */
void enroller_reconcile(struct enroller *enroller, struct vpa_pass *pass, struct cache *vpas);
