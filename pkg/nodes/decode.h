/* API objects, read into the facts that planning uses. Results live in the arena. */
#pragma once
#include "kube/cache.h"
#include "model/packing/world.h"

/* Folds a value into an identity. */
uint64_t id_mix_json(uint64_t id, const struct json *value);

/* A pod_detail_decoder, which gives a struct pod_facts. */
const void *pod_facts_decode(struct arena *arena, const struct json *pod);
/* The same for a template in this namespace. */
struct pod_facts *pod_template_decode(struct arena *arena, const struct json *template, const char *namespace);

/* Records for caches, and their record_decoders. */
struct budget_record {
    struct record meta;
    struct budget budget;
};
struct owner_record {
    struct record meta;
    struct pod_owner owner;
};
struct daemon_set_record {
    struct record meta;
    struct record pod_meta;
    const struct pod_facts *pod;
};
struct claim_record {
    struct record meta;
    struct claim claim;
};
struct volume_record {
    struct record meta;
    struct volume volume;
};
struct storage_class_record {
    struct record meta;
    struct storage_class storage_class;
};
struct csi_node_record {
    struct record meta;
    struct attach_limits limits;
};
record_decoder budget_decode, owner_decode, replica_set_decode, daemon_set_decode, claim_decode, volume_decode,
    storage_class_decode, csi_node_decode;
