/* Finding, reading and merging kubeconfig files, as kubectl does. */
#pragma once
#include "json/json.h"

enum kubeconfig_section { KUBECONFIG_CLUSTERS, KUBECONFIG_USERS, KUBECONFIG_CONTEXTS, KUBECONFIG_SECTIONS };

/* A cluster, user or context. Zero is an empty one. */
struct kubeconfig_entry {
    const char *name, *file;
    const struct json *fields; /* checked to have the right types */
};

/* Everything lives in the arena that loaded it. */
struct kubeconfig {
    const char *current_context;
    const char *searched; /* the files that were looked for */
    bool found;           /* whether any of them exists */
    VEC(struct kubeconfig_entry) sections[KUBECONFIG_SECTIONS];
};

/* Reads `path`, which must exist; if it is empty, the files of KUBECONFIG or else ~/.kube/config, which need not. */
bool kubeconfig_load(struct arena *arena, const char *path, struct kubeconfig *config, struct error *err);
/* Merges in one file's text. What earlier files defined wins whole. Errors name the file and the line. */
bool kubeconfig_add(struct arena *arena, struct kubeconfig *config, const char *file, struct str text,
                    struct error *err);
/* An empty name gives an empty entry. An unknown one is an error that suggests the nearest. */
bool kubeconfig_find(const struct kubeconfig *config, enum kubeconfig_section section, const char *name,
                     struct kubeconfig_entry *entry, struct error *err);
/* A path written in an entry, which starts from its file's folder if it is relative. "" stays "". */
const char *kubeconfig_path(struct arena *arena, const struct kubeconfig_entry *entry, const char *path);
/* Puts the file and the line of an entry's field before the message, and returns false. */
bool kubeconfig_blame(const struct kubeconfig_entry *entry, const char *field, struct error *err);

/* For completion: the names in a section, or none if the files cannot be read. `path` is --kubeconfig's value. */
text_list kubeconfig_names(struct arena *arena, const char *path, enum kubeconfig_section section);
