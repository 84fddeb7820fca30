/* Kustomizations, and which of them use which files. What they mean is left to kustomize. */
#pragma once
#include "vertical/manifests/manifests.h"

struct kustomization {
    struct manifest_file *file;
    const char *folder; /* Its real path. */
    manifest_file_list resources, patches;
    VEC(struct kustomization *) bases; /* Components too. */
    VEC(struct kustomization *) users;
};

bool kustomization_is_file(const struct manifest_file *file);
/* Reads it and its bases, unless that is done. NULL if the folder has none. */
struct kustomization *kustomization_in(struct manifests *manifests, const char *folder);
/* Reads the other kustomizations of the repository, and gives a problem to every file that several overlays share. */
void kustomizations_protect_bases(struct manifests *manifests);
