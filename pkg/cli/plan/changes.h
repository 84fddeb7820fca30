/* The changes that a plan proposes, in words and as commands. */
#pragma once
#include "cli/plan/view.h"

enum { PLAN_CHANGES_SHOWN = 10 };

/* "resize", "replicas" or "sleep" */
const char *plan_change_name(enum saving_kind kind);
const char *plan_change_text(struct arena *arena, const struct worthy_change *change);
/* "" where the change belongs in another program's object. */
const char *plan_change_command(const struct plan_view *view, const struct worthy_change *change);
