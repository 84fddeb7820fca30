/* The planned edits of manifests, as rows and messages for people. */
#pragma once
#include "cli/recommend/phrases.h"
#include "vertical/manifests/edits.h"

struct file_change {
    const struct size_edit *edit;
    const struct container_report
        *container;       /* NULL for one that gets no advice, but shares a key with one that does. */
    const char *workload; /* "deployment/web" */
    enum bound bound;
};

struct file_changes {
    VEC(struct file_change) rows; /* What changes, is left or is held back, in the order of the report. */
    text_list problems;           /* What is left, each with its file and line. */
    text_list notes;              /* Of keys that feed several containers, and of the rollouts to come. */
};

struct file_changes file_changes_of(struct arena *arena, const struct manifests *manifests, struct report *report);
/* As a table or as CSV. */
void file_changes_print(const struct invocation *call, const struct report *report, const struct file_changes *changes);
