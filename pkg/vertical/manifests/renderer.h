/* A program that makes objects of files: kustomize for an overlay, or Helm for a chart. */
#pragma once
#include "vertical/manifests/edits.h"

struct renderer;
struct renderer_kind {
    /* Renders, with the drafts in place of their files. `scratch` is an empty folder, or NULL if there are no drafts.
     */
    bool (*run)(const struct renderer *renderer, const struct drafts *drafts, const char *scratch, struct buf *output,
                struct error *err);
    /* Adds every place that may hold a size, or could be given one. */
    void (*find_sites)(const struct renderer *renderer, struct size_sites *sites);
    /* Makes a place for the workload's edits that have no site. If this is NULL, no such place can be made, so a site
     * that feeds several containers has to suit them all. */
    void (*add_patch)(const struct renderer *renderer, const struct manifest_workload *workload, struct drafts *drafts);
};

struct renderer {
    const struct renderer_kind *kind;
    struct manifests *manifests;
    struct manifest_file *file; /* The kustomization, or the last file of values. */
    void *context;

    json_list objects;
    manifest_workload_list workloads;
};

/* Renders the files as they are, and adds the renderer and its objects to its manifests. */
bool renderer_add(const struct renderer *renderer, struct error *err);
/* Finishes the drafts and renders them. No file of the user's is touched. The objects live in the drafts' arena. */
bool renderer_try(const struct renderer *renderer, struct drafts *drafts, json_list *objects, struct error *err);
/* The workload's object in another rendering, or NULL. */
const struct json *renderer_counterpart(const struct manifest_workload *workload, const json_list *objects);
/* drafts_add, and then a patch for the rest. The workload need not have a renderer. */
void renderer_draft(const struct manifest_workload *workload, struct drafts *drafts);

/* For the kinds. Runs a program, with its complaint in the error. The list is not ended by NULL. */
bool renderer_run_program(struct arena *arena, text_list arguments, struct buf *output, struct error *err);
