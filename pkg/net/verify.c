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

/* Servers may send certificates in any order, and spare ones. This leaves the path that leads up from the leaf. */
static void order_chain(certificate_list *chain, struct error *problem) {
    struct certificate *path = chain->items;
    size_t len = 1;
    for (size_t i = 1; i < chain->len; i++) {
        if (!str_equal(path[i].subject, path[len - 1].issuer) || !check_authority(&path[i], path, len - 1, problem))
            continue;
        struct certificate next = path[i];
        path[i] = path[len];
        path[len] = next;
        i = len++;
    }
    chain->len = len;
}

typedef VEC(br_x509_trust_anchor) anchor_list;

/* Only the roots that could end this path are decoded. A root that is the leaf itself pins it. */
static anchor_list choose_anchors(struct verifier *verifier, struct error *problem) {
    anchor_list anchors = {0};
    const struct certificate *path = verifier->chain.items;
    VEC_EACH (root, trusted_roots(verifier->options)) {
        size_t below = 0;
        while (below < verifier->chain.len && !str_equal(path[below].issuer, root->subject)) below++;
        bool pins = str_equal(root->der, path->der);
        if (!pins &&
            (below == verifier->chain.len || !root->is_authority || !check_authority(root, path, below, problem)))
            continue;
        const br_x509_pkey *key = certificate_key(&verifier->arena, root);
        if (key)
            *VEC_PUSH(&verifier->arena, &anchors) = (br_x509_trust_anchor){
                {(unsigned char *)root->subject.ptr, root->subject.len}, pins ? 0 : BR_X509_TA_CA, *key};
        else
            unsupported(verifier, "an authority with an Ed25519 or oversized key", problem);
    }
    return anchors;
}

/* Returns BearSSL's error code. SHA-1 is left out, as in kubectl. */
static unsigned check_signatures(const certificate_list *path, const anchor_list *anchors) {
    br_x509_minimal_context engine;
    br_x509_minimal_init(&engine, &br_sha256_vtable, anchors->items, anchors->len);
    br_x509_minimal_set_hash(&engine, br_sha256_ID, &br_sha256_vtable);
    br_x509_minimal_set_hash(&engine, br_sha384_ID, &br_sha384_vtable);
    br_x509_minimal_set_hash(&engine, br_sha512_ID, &br_sha512_vtable);
    br_x509_minimal_set_rsa(&engine, br_rsa_pkcs1_vrfy_get_default());
    br_x509_minimal_set_ecdsa(&engine, &br_ec_all_m31, br_ecdsa_i31_vrfy_asn1);
    engine.vtable->start_chain(&engine.vtable, NULL);
    VEC_EACH (certificate, path) {
        engine.vtable->start_cert(&engine.vtable, (uint32_t)certificate->der.len);
        engine.vtable->append(&engine.vtable, (const unsigned char *)certificate->der.ptr, certificate->der.len);
        engine.vtable->end_cert(&engine.vtable);
    }
    return engine.vtable->end_chain(&engine.vtable);
}

static bool untrusted(const struct verifier *verifier, struct error *err) {
    error_set(err, ERROR_FAILED, "its certificate is signed by an unknown authority");
    if (verifier->options->trust) return error_hint(err, "check that the certificate authority given is this server's");
    return error_hint(err, "name its certificate authority, since %s",
                      system_trust.roots.len ? "the system's roots do not include it" : "this system has no roots");
}

/* An untrusted signer is reported before a wrong name, since the names on such a certificate mean nothing. */
static bool check_path(struct verifier *verifier, struct error *err) {
    struct error problem = {0};
    order_chain(&verifier->chain, &problem);
    anchor_list anchors = choose_anchors(verifier, &problem);
    unsigned code = check_signatures(&verifier->chain, &anchors);
    if (code == BR_ERR_OK) return true;
    if (!check_dates(verifier->chain.items, "its certificate", err)) return false;
    if (problem.kind) return error_set(err, ERROR_FAILED, "%s", problem.message);
    switch (code) {
    case BR_ERR_X509_NOT_TRUSTED:
    case BR_ERR_X509_BAD_SIGNATURE:
    case BR_ERR_X509_WRONG_KEY_TYPE: return untrusted(verifier, err);
    case BR_ERR_X509_NOT_CA:
    case BR_ERR_X509_FORBIDDEN_KEY_USAGE:
        return error_set(err, ERROR_FAILED,
                         "its certificate is signed by one that is not an authority; issue a new one");
    case BR_ERR_X509_UNSUPPORTED:
    case BR_ERR_X509_LIMIT_EXCEEDED:
        return unsupported(verifier, "a SHA-1, RSA-PSS, Ed25519 or oversized signature", err);
    case BR_ERR_X509_CRITICAL_EXTENSION:
        return unsupported(verifier, "a critical extension such as name constraints or extended key usage", err);
    default: return error_set(err, ERROR_FAILED, "its certificate is not valid (BearSSL error %u)", code);
    }
}

static bool verify(struct verifier *verifier, struct error *err) {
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

static struct verifier *verifier_of(const br_x509_class *const *context) { return (struct verifier *)context; }

static void start_chain(UNUSED const br_x509_class **context, UNUSED const char *name) {}

static void start_certificate(const br_x509_class **context, uint32_t len) {
    struct verifier *verifier = verifier_of(context);
    verifier->received += len;
    if (verifier->received > MAX_CHAIN_BYTES || verifier->chain.len == MAX_CHAIN_CERTIFICATES)
        error_set(&verifier->problem, ERROR_FAILED, "it sent more than %d certificates or %d KiB of them",
                  MAX_CHAIN_CERTIFICATES, MAX_CHAIN_BYTES >> 10);
}

static void append(const br_x509_class **context, const unsigned char *bytes, size_t len) {
    struct verifier *verifier = verifier_of(context);
    if (!verifier->problem.kind) buf_add(&verifier->arriving, bytes, len);
}

static void end_certificate(const br_x509_class **context) {
    struct verifier *verifier = verifier_of(context);
    if (verifier->problem.kind) return;
    struct str der = {.len = verifier->arriving.len};
    der.ptr = arena_take(&verifier->arena, &verifier->arriving);
    if (!certificate_parse(der, VEC_PUSH(&verifier->arena, &verifier->chain)))
        error_set(&verifier->problem, ERROR_FAILED, "it sent a malformed certificate");
}

static unsigned end_chain(const br_x509_class **context) {
    struct verifier *verifier = verifier_of(context);
    return verify(verifier, &verifier->problem) ? BR_ERR_OK : BR_ERR_X509_NOT_TRUSTED;
}

static const br_x509_pkey *get_key(const br_x509_class *const *context, unsigned *usages) {
    if (usages) *usages = BR_KEYTYPE_SIGN;
    return verifier_of(context)->key;
}

void verifier_init(struct verifier *verifier, const char *name, const struct tls_options *options) {
    static const br_x509_class vtable = {
        sizeof(struct verifier), start_chain, start_certificate, append, end_certificate, end_chain, get_key};
    *verifier = (struct verifier){.vtable = &vtable, .options = options, .name = name};
}

void verifier_release(struct verifier *verifier) {
    arena_release(&verifier->arena);
    buf_release(&verifier->arriving);
}
