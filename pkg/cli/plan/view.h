/* A plan in words, which all formats share. No text here is escaped yet. */
#pragma once
#include "cli/selection.h"
#include "savings/gather.h"

struct plan_view {
    struct arena *arena;
    const struct invocation *call;
    const struct savings *savings;
    const struct savings_estimate *estimate;
    text_list headline;          /* The answer, and then its proof. */
    text_list basis;             /* What it rests on. */
    text_list notes;             /* What it leaves out. */
    const char *key_name;        /* What costs are shared out by: "namespace", "group" or the label. */
    const char *cluster_flags;   /* To put after any command, so that it reaches the same cluster. */
    const char *recommend_flags; /* To put after `recommend`, so that it gives the same sizes. */
};
struct plan_view plan_view_make(struct arena *arena, const struct selection *selection, const struct savings *savings);

/* "12,260", or with cents under 100; "-" for NaN. */
struct short_text plan_money_text(double amount);
/* "1,460.00" */
struct short_text plan_cents_text(double amount);
/* "1.2%", "under 0.1%" or "0%" */
struct short_text plan_share_text(double share);
/* NaN where there are no prices, so that no assumed figure stands in for a missing one. */
double plan_priced(const struct plan_view *view, double amount);
/* The word, quoted if a shell would read it otherwise. */
const char *plan_shell_word(struct arena *arena, const char *word);
