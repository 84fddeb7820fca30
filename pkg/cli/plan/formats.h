/* The forms in which a plan is printed to standard output. */
#pragma once
#include "cli/plan/view.h"

void plan_print_text(const struct plan_view *view);
/* The shares of the cost. */
void plan_print_csv(const struct plan_view *view);
void plan_print_markdown(const struct plan_view *view);
void plan_print_html(const struct plan_view *view);
/* JSON or YAML. */
void plan_print_document(const struct plan_view *view);
