/* X.509 certificates, but for their keys, and PEM. Every slice borrows the DER. */
#pragma once
#include "base/arena.h"
#include "base/error.h"
#include "net/signature.h"

enum { PEM_MAX_BYTES = 4 << 20 };

/* Takes the next well-formed object off *rest. Its bytes live in the arena. */
bool pem_next(struct arena *arena, struct str *rest, struct str *label, struct str *der);

struct certificate {
    struct str der, issuer, subject;
    int64_t not_before, not_after;  /* Unix milliseconds */
    struct str names, usages;       /* of the subjectAltName and extKeyUsage extensions; ptr is NULL if absent */
    struct str permitted, excluded; /* name constraints */
    struct str signed_part, signature;
    struct signature_scheme scheme;
    bool is_authority; /* by its basic constraints and key usage; or it is of version 1, which only a root may be */
    bool is_version_1;
    bool has_unknown_rule; /* a critical extension, or a kind of name in critical constraints, that we do not enforce */
    int64_t max_intermediates; /* below an authority */
};
typedef VEC(struct certificate) certificate_list;

bool certificate_parse(struct str der, struct certificate *certificate);
/* Adds each certificate of the text that decodes. */
void certificates_from_pem(struct arena *arena, struct str pem, certificate_list *list);

/* Whether its subject alternative names cover a host name or an IP address. The common name never counts. */
bool certificate_covers(const struct certificate *certificate, const char *host);
/* Adds those names, for a message. */
void certificate_add_names(struct buf *out, const struct certificate *certificate);
/* Whether its extended key usage, if it has one, allows TLS servers. */
bool certificate_allows_servers(const struct certificate *certificate);
/* Whether every DNS name and IP address of the leaf is within an authority's name constraints. Like kubectl,
 * it refuses rather than make more than MAX_NAME_COMPARISONS. */
enum { MAX_NAME_COMPARISONS = 250000 };
bool certificate_permits(const struct certificate *authority, const struct certificate *leaf);
