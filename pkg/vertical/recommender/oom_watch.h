/* Notices OOM kills and memory evictions as they happen, and keeps them for the next pass. */
#pragma once
#include "vertical/recommender/pass.h"

/* Whether a change of one container's status shows a new OOM kill. */
bool oom_kill_between(const struct container *before, const struct container *after);

struct oom_watch;
/* The calling task is woken for each kill. */
struct oom_watch *oom_watch_open(const struct engine_env *env, const char *namespace);
void oom_watch_close(struct oom_watch *watch);
/* Adds the kills so far to the histories of the served VPAs whose pods they hit. */
void oom_watch_feed(struct oom_watch *watch, const struct vpa_pass *pass);
