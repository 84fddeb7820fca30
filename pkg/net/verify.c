#include "net/verify.h"

#include <pthread.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/timestamp.h"

struct tls_trust {
    struct arena arena;
    certificate_list roots;
};

struct tls_trust *tls_trust_parse(struct str pem, struct error *err) {
    struct tls_trust *trust = HEAP_NEW(struct tls_trust);
    certificates_from_pem(&trust->arena, pem, &trust->roots);
    if (trust->roots.len) return trust;
    tls_trust_free(trust);
    error_set(err, ERROR_INVALID, "it holds no certificate in PEM form (-----BEGIN CERTIFICATE-----)");
    return NULL;
}

void tls_trust_free(struct tls_trust *trust) {
    if (trust) arena_release(&trust->arena);
    free(trust);
}

static struct tls_trust system_trust;

static void load_system_trust(void) {
    static const char *const bundles[] = {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                                          "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};
    struct arena scratch = {0};
    struct error ignored;
    struct str pem = {0};
    for (size_t i = 0; i < COUNT(bundles); i++)
        if (file_read(&scratch, text_or(getenv("SSL_CERT_FILE"), bundles[i]), PEM_MAX_BYTES, &pem, &ignored)) break;
    certificates_from_pem(&system_trust.arena, pem, &system_trust.roots);
    arena_release(&scratch);
}

static const certificate_list *trusted_roots(const struct tls_options *options) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (options->trust) return &options->trust->roots;
    pthread_once(&once, load_system_trust);
    return &system_trust.roots;
}

static unsigned char *copy_bytes(struct arena *arena, const unsigned char *bytes, size_t len) {
    return (unsigned char *)arena_str(arena, (struct str){(const char *)bytes, len});
}

const br_x509_pkey *certificate_key(struct arena *arena, const struct certificate *certificate) {
    br_x509_decoder_context decoder;
    br_x509_decoder_init(&decoder, NULL, NULL);
    br_x509_decoder_push(&decoder, certificate->der.ptr, certificate->der.len);
    const br_x509_pkey *decoded = br_x509_decoder_get_pkey(&decoder);
    if (!decoded) return NULL;
    br_x509_pkey *key = ARENA_NEW(arena, br_x509_pkey);
    *key = *decoded;
    if (key->key_type == BR_KEYTYPE_RSA) {
        key->key.rsa.n = copy_bytes(arena, key->key.rsa.n, key->key.rsa.nlen);
        key->key.rsa.e = copy_bytes(arena, key->key.rsa.e, key->key.rsa.elen);
    } else {
        key->key.ec.q = copy_bytes(arena, key->key.ec.q, key->key.ec.qlen);
    }
    return key;
}

static bool unsupported(const struct verifier *verifier, const char *what, struct error *err) {
    error_set(err, ERROR_FAILED, "its certificate chain has %s, which this program's TLS library does not support",
              what);
    return verifier->options->workaround ? error_hint(err, "%s", verifier->options->workaround) : false;
}

static bool check_dates(const struct certificate *certificate, const char *which, struct error *err) {
    int64_t now = clock_wall();
    if (now >= certificate->not_before && now <= certificate->not_after) return true;
    bool early = now < certificate->not_before;
    return error_set(err, ERROR_FAILED, "%s %s %s; renew it, or correct this machine's clock, which says %s", which,
                     early ? "is not valid until" : "expired at",
                     timestamp_text(early ? certificate->not_before : certificate->not_after).text,
                     timestamp_text(now).text);
}

static bool check_leaf(const struct certificate *leaf, const char *name, struct error *err) {
    if (!check_dates(leaf, "its certificate", err)) return false;
    if (!certificate_allows_servers(leaf))
        return error_set(err, ERROR_FAILED,
                         "its certificate is not meant for a server; issue one with serverAuth usage");
    if (certificate_covers(leaf, name)) return true;
    struct buf names = {0};
    certificate_add_names(&names, leaf);
    if (names.len)
        error_set(err, ERROR_FAILED, "its certificate is valid for %s, not %s; connect by one of those names",
                  names.ptr, name);
    else
        error_set(err, ERROR_FAILED, "its certificate has no subject alternative name; issue one that lists %s", name);
    buf_release(&names);
    return false;
}

static bool check_authority(const struct certificate *authority, const struct certificate *leaf, size_t intermediates,
                            struct error *err) {
    if (!check_dates(authority, "its certificate authority", err)) return false;
    if (certificate_allows_servers(authority) && certificate_permits(authority, leaf) &&
        (int64_t)intermediates <= authority->max_intermediates)
        return true;
    return error_set(
        err, ERROR_FAILED,
        "its certificate is outside the names, usage or path length that its authority may sign for; issue "
        "one within them");
}

/* The search for a path from the leaf up to a root. Servers may send certificates in any order, and spare ones. */
struct path_search {
    struct verifier *verifier;
    struct error problem; /* The last thing that ruled out a certificate with the right name. */
    int issuers_left;     /* Bounds the work that a tangle of namesakes can cause. */
    bool is_used[MAX_CHAIN_CERTIFICATES];
};
enum { MAX_ISSUERS_TRIED = 100 };

static bool is_understood(const struct verifier *verifier, const struct certificate *certificate, struct error *err) {
    return !certificate->has_unknown_rule || unsupported(verifier, "an unknown critical extension", err);
}

static bool has_issued(struct path_search *search, const struct certificate *issuer,
                       const struct certificate *certificate, size_t intermediates) {
    struct verifier *verifier = search->verifier;
    struct error *problem = &search->problem;
    if (search->issuers_left-- <= 0) return false;
    if (!issuer->is_authority)
        return error_set(problem, ERROR_FAILED,
                         "its certificate is signed by one that is not an authority; issue a new one");
    if (!check_authority(issuer, verifier->chain.items, intermediates, problem) ||
        !is_understood(verifier, issuer, problem))
        return false;
    if (certificate->scheme.kind == SIGNATURE_UNSUPPORTED)
        return unsupported(verifier, "a SHA-1, Ed25519 or otherwise unusual signature", problem);
    const br_x509_pkey *key = certificate_key(&verifier->arena, issuer);
    if (!key) return unsupported(verifier, "an authority with an Ed25519 or oversized key", problem);
    return signature_verify(certificate->scheme, key, certificate->signed_part, certificate->signature);
}

static bool leads_to_root(struct path_search *search, const struct certificate *certificate, size_t intermediates) {
    const certificate_list *chain = &search->verifier->chain;
    VEC_EACH (root, trusted_roots(search->verifier->options)) {
        /* A root that is the leaf itself pins it. */
        if (!intermediates && str_equal(root->der, certificate->der)) return true;
        if (root->is_authority && str_equal(root->subject, certificate->issuer) &&
            has_issued(search, root, certificate, intermediates))
            return true;
    }
    for (size_t i = 1; i < chain->len && search->issuers_left > 0; i++) {
        struct certificate *issuer = &chain->items[i];
        issuer->is_authority &= !issuer->is_version_1;
        if (search->is_used[i] || !str_equal(issuer->subject, certificate->issuer) ||
            !has_issued(search, issuer, certificate, intermediates))
            continue;
        search->is_used[i] = true;
        if (leads_to_root(search, issuer, intermediates + 1)) return true;
        search->is_used[i] = false;
    }
    return false;
}

static bool untrusted(const struct verifier *verifier, struct error *err) {
    error_set(err, ERROR_FAILED, "its certificate is signed by an unknown authority");
    if (verifier->options->trust) return error_hint(err, "check that the certificate authority given is this server's");
    return error_hint(err, "name its certificate authority, since %s",
                      system_trust.roots.len ? "the system's roots do not include it" : "this system has no roots");
}

/* An untrusted signer is reported before a wrong name, since the names on such a certificate mean nothing. */
static bool check_path(struct verifier *verifier, struct error *err) {
    struct path_search search = {.verifier = verifier, .issuers_left = MAX_ISSUERS_TRIED};
    const struct certificate *leaf = verifier->chain.items;
    if (leads_to_root(&search, leaf, 0)) return is_understood(verifier, leaf, err);
    if (!check_dates(leaf, "its certificate", err)) return false;
    return search.problem.kind ? error_set(err, ERROR_FAILED, "%s", search.problem.message) : untrusted(verifier, err);
}

bool verifier_finish(struct verifier *verifier) {
    struct error *err = &verifier->problem;
    if (err->kind) return false;
    if (!verifier->chain.len) return error_set(err, ERROR_FAILED, "it sent no certificate");
    const struct certificate *leaf = verifier->chain.items;
    const br_x509_pkey *key = certificate_key(&verifier->arena, leaf);
    if (!key) return unsupported(verifier, "an Ed25519 or oversized key", err);
    if (!verifier->options->insecure && !(check_path(verifier, err) && check_leaf(leaf, verifier->name, err)))
        return false;
    verifier->key = key;
    return true;
}

void verifier_add(struct verifier *verifier, struct str der) {
    verifier->received += der.len;
    if (verifier->problem.kind) return;
    if (verifier->received > MAX_CHAIN_BYTES || verifier->chain.len == MAX_CHAIN_CERTIFICATES) {
        error_set(&verifier->problem, ERROR_FAILED, "it sent more than %d certificates or %d KiB of them",
                  MAX_CHAIN_CERTIFICATES, MAX_CHAIN_BYTES >> 10);
        return;
    }
    der.ptr = arena_str(&verifier->arena, der);
    if (!certificate_parse(der, VEC_PUSH(&verifier->arena, &verifier->chain)))
        error_set(&verifier->problem, ERROR_FAILED, "it sent a malformed certificate");
}

void verifier_release(struct verifier *verifier) { arena_release(&verifier->arena); }
