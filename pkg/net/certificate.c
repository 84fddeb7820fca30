#include "net/certificate.h"

#include <arpa/inet.h>

#include "base/base64.h"
#include "base/timestamp.h"
#include "net/socket.h"

enum der_tag {
    BOOLEAN = 0x01,
    INTEGER = 0x02,
    BIT_STRING = 0x03,
    OCTET_STRING = 0x04,
    OBJECT_ID = 0x06,
    UTC_TIME = 0x17,
    SEQUENCE = 0x30,
    EMAIL_NAME = 0x81,
    DNS_NAME = 0x82,
    URI_NAME = 0x86,
    IP_ADDRESS = 0x87,
    VERSION_FIELD = 0xA0,
    PERMITTED_FIELD = 0xA0,
    EXCLUDED_FIELD = 0xA1,
    PSS_HASH_FIELD = 0xA0,
    PSS_MASK_FIELD = 0xA1,
    PSS_SALT_FIELD = 0xA2,
    EXTENSIONS_FIELD = 0xA3,
};
enum { LONG_FORM = 0x80, MAX_LENGTH_BYTES = 3, MAX_NAMES_SHOWN = 8, KEY_CERT_SIGN = 0x04 };

#define OID(bytes) ((struct str){bytes, sizeof(bytes) - 1})
#define OID_KEY_USAGE OID("\x55\x1D\x0F")
#define OID_POLICIES OID("\x55\x1D\x20")
#define OID_RSA_PSS OID("\x2A\x86\x48\x86\xF7\x0D\x01\x01\x0A")
#define OID_MGF1 OID("\x2A\x86\x48\x86\xF7\x0D\x01\x01\x08")
#define OID_ALT_NAMES OID("\x55\x1D\x11")
#define OID_BASIC_CONSTRAINTS OID("\x55\x1D\x13")
#define OID_NAME_CONSTRAINTS OID("\x55\x1D\x1E")
#define OID_USAGES OID("\x55\x1D\x25")
#define OID_ANY_USAGE OID("\x55\x1D\x25\x00")
#define OID_SERVER_USAGE OID("\x2B\x06\x01\x05\x05\x07\x03\x01")

/* Moves *rest past the marker, and gives what came before it. */
static bool skip_past(struct str *rest, const char *marker, struct str *before) {
    const char *at = rest->len ? memmem(rest->ptr, rest->len, marker, strlen(marker)) : NULL;
    if (!at) return false;
    *before = (struct str){rest->ptr, (size_t)(at - rest->ptr)};
    *rest = (struct str){at + strlen(marker), rest->len - before->len - strlen(marker)};
    return true;
}

/* BearSSL's own decoder loses an object that has no final newline, and is slow on a bundle of roots. */
bool pem_next(struct arena *arena, struct str *rest, struct str *label, struct str *der) {
    struct str skipped, body;
    while (skip_past(rest, "-----BEGIN ", &skipped) && skip_past(rest, "-----", label) &&
           skip_past(rest, "-----END ", &body)) {
        struct buf bytes = {0};
        bool ok = base64_decode(&bytes, body);
        der->len = bytes.len;
        der->ptr = arena_take(arena, &bytes);
        if (ok) return true;
    }
    return false;
}

/* Takes the next element off *rest. */
static bool der_next(struct str *rest, int *tag, struct str *content) {
    const unsigned char *bytes = (const unsigned char *)rest->ptr;
    if (rest->len < 2) return false;
    size_t header = 2, len = bytes[1];
    if (len & LONG_FORM) {
        header += len - LONG_FORM;
        if (len == LONG_FORM || len - LONG_FORM > MAX_LENGTH_BYTES || header > rest->len) return false;
        len = 0;
        for (size_t i = 2; i < header; i++) len = len << 8 | bytes[i];
    }
    if (len > rest->len - header) return false;
    *tag = bytes[0];
    *content = (struct str){rest->ptr + header, len};
    *rest = (struct str){content->ptr + len, rest->len - header - len};
    return true;
}

/* The same, if it has this tag. */
static bool der_take(struct str *rest, enum der_tag wanted, struct str *content) {
    int tag;
    return rest->len && (unsigned char)rest->ptr[0] == wanted && der_next(rest, &tag, content);
}

/* A sequence with its tag and length. */
static bool take_sequence(struct str *rest, struct str *name) {
    struct str start = *rest, content;
    if (!der_take(rest, SEQUENCE, &content)) return false;
    *name = (struct str){start.ptr, start.len - rest->len};
    return true;
}

static bool take_time(struct str *rest, int64_t *unix_ms) {
    int tag;
    struct str text;
    if (!der_next(rest, &tag, &text) || text.len != strlen(tag == UTC_TIME ? "YYMMDDhhmmssZ" : "YYYYMMDDhhmmssZ"))
        return false;
    const char *century = tag != UTC_TIME ? text.ptr : text.ptr[0] < '5' ? "20" : "19";
    const char *at = text.ptr + text.len - strlen("YYMMDDhhmmssZ");
    struct short_text spelt =
        short_printf("%.2s%.2s-%.2s-%.2sT%.2s:%.2s:%.3s", century, at, at + 2, at + 4, at + 6, at + 8, at + 10);
    return timestamp_parse(str_of(spelt.text), unix_ms);
}

/* Constraints on addresses of mail and on URIs say nothing of the names that we go by. */
static bool constrains_other_names(struct str subtrees) {
    struct str subtree, name;
    for (int tag; subtrees.len;)
        if (!der_take(&subtrees, SEQUENCE, &subtree) || !der_next(&subtree, &tag, &name) ||
            !(tag == DNS_NAME || tag == IP_ADDRESS || tag == EMAIL_NAME || tag == URI_NAME))
            return true;
    return false;
}

static bool read_extension(struct str extension, struct certificate *certificate, bool *may_sign) {
    struct str id, value, field;
    if (!der_take(&extension, OBJECT_ID, &id)) return false;
    bool is_critical = der_take(&extension, BOOLEAN, &field) && field.len && field.ptr[0];
    if (!der_take(&extension, OCTET_STRING, &value)) return false;
    if (str_equal(id, OID_ALT_NAMES)) return der_take(&value, SEQUENCE, &certificate->names);
    if (str_equal(id, OID_USAGES)) return der_take(&value, SEQUENCE, &certificate->usages);
    if (str_equal(id, OID_KEY_USAGE)) {
        *may_sign &= der_take(&value, BIT_STRING, &field) && field.len > 1 && field.ptr[1] & KEY_CERT_SIGN;
    } else if (str_equal(id, OID_NAME_CONSTRAINTS)) {
        if (!der_take(&value, SEQUENCE, &field)) return false;
        der_take(&field, PERMITTED_FIELD, &certificate->permitted);
        der_take(&field, EXCLUDED_FIELD, &certificate->excluded);
        certificate->has_unknown_rule |= is_critical && (constrains_other_names(certificate->permitted) ||
                                                         constrains_other_names(certificate->excluded));
        return !field.len;
    } else if (str_equal(id, OID_BASIC_CONSTRAINTS)) {
        if (!der_take(&value, SEQUENCE, &field)) return false;
        certificate->is_authority = der_take(&field, BOOLEAN, &value) && value.len && value.ptr[0];
        if (der_take(&field, INTEGER, &value) && value.len == 1)
            certificate->max_intermediates = (unsigned char)value.ptr[0];
    } else if (!str_equal(id, OID_POLICIES)) {
        certificate->has_unknown_rule |= is_critical;
    }
    return true;
}

/* The three SHA-2 hashes have consecutive identifiers, alone and within each kind of signature. */
static const br_hash_class *hash_numbered(struct str id, const char *prefix, int first) {
    static const br_hash_class *const hashes[] = {&br_sha256_vtable, &br_sha384_vtable, &br_sha512_vtable};
    if (!str_strip_prefix(&id, prefix) || id.len != 1) return NULL;
    size_t index = (size_t)((unsigned char)id.ptr[0] - first);
    return index < COUNT(hashes) ? hashes[index] : NULL;
}

static const br_hash_class *take_hash(struct str *rest) {
    struct str algorithm, id;
    return der_take(rest, SEQUENCE, &algorithm) && der_take(&algorithm, OBJECT_ID, &id)
               ? hash_numbered(id, "\x60\x86\x48\x01\x65\x03\x04\x02", 1)
               : NULL;
}

/* Like kubectl, we take only the parameters that TLS 1.3 has too. */
static const br_hash_class *pss_hash(struct str rest) {
    struct str parameters, field, mask, id, salt;
    if (!der_take(&rest, SEQUENCE, &parameters) || !der_take(&parameters, PSS_HASH_FIELD, &field)) return NULL;
    const br_hash_class *hash = take_hash(&field);
    bool is_usual = hash && der_take(&parameters, PSS_MASK_FIELD, &field) && der_take(&field, SEQUENCE, &mask) &&
                    der_take(&mask, OBJECT_ID, &id) && str_equal(id, OID_MGF1) && take_hash(&mask) == hash &&
                    der_take(&parameters, PSS_SALT_FIELD, &field) && der_take(&field, INTEGER, &salt) &&
                    salt.len == 1 && (size_t)salt.ptr[0] == hash_size(hash);
    return is_usual ? hash : NULL;
}

static struct signature_scheme read_scheme(struct str algorithm) {
    struct str id = {0};
    der_take(&algorithm, OBJECT_ID, &id);
    const struct signature_scheme candidates[] = {
        {.kind = SIGNATURE_ECDSA, .hash = hash_numbered(id, "\x2A\x86\x48\xCE\x3D\x04\x03", 2)},
        {.kind = SIGNATURE_RSA_PKCS1, .hash = hash_numbered(id, "\x2A\x86\x48\x86\xF7\x0D\x01\x01", 11)},
        {.kind = SIGNATURE_RSA_PSS, .hash = str_equal(id, OID_RSA_PSS) ? pss_hash(algorithm) : NULL}};
    for (size_t i = 0; i < COUNT(candidates); i++)
        if (candidates[i].hash) return candidates[i];
    return (struct signature_scheme){.kind = SIGNATURE_UNSUPPORTED};
}

static bool read_extensions(struct str fields, struct certificate *certificate) {
    struct str field, extensions, extension;
    bool may_sign = true;
    for (int tag; der_next(&fields, &tag, &field);) {
        if (tag != EXTENSIONS_FIELD) continue;
        if (!der_take(&field, SEQUENCE, &extensions)) return false;
        while (extensions.len)
            if (!der_take(&extensions, SEQUENCE, &extension) || !read_extension(extension, certificate, &may_sign))
                return false;
    }
    certificate->is_authority &= may_sign;
    return !fields.len;
}

bool certificate_parse(struct str der, struct certificate *certificate) {
    *certificate = (struct certificate){.der = der, .max_intermediates = INT64_MAX};
    struct str whole, fields, field, algorithm, signed_algorithm, bits, validity;
    if (!der_take(&der, SEQUENCE, &whole) || !take_sequence(&whole, &certificate->signed_part) ||
        !der_take(&whole, SEQUENCE, &algorithm) || !der_take(&whole, BIT_STRING, &bits) || !bits.len || bits.ptr[0])
        return false;
    certificate->signature = (struct str){.ptr = bits.ptr + 1, .len = bits.len - 1};
    certificate->scheme = read_scheme(algorithm);
    whole = certificate->signed_part;
    der_take(&whole, SEQUENCE, &fields);
    /* Version 1 has no extensions to say so, and old roots use it. */
    certificate->is_authority = certificate->is_version_1 = !der_take(&fields, VERSION_FIELD, &field);
    return der_take(&fields, INTEGER, &field) && der_take(&fields, SEQUENCE, &signed_algorithm) &&
           str_equal(signed_algorithm, algorithm) && take_sequence(&fields, &certificate->issuer) &&
           der_take(&fields, SEQUENCE, &validity) && take_time(&validity, &certificate->not_before) &&
           take_time(&validity, &certificate->not_after) && take_sequence(&fields, &certificate->subject) &&
           read_extensions(fields, certificate);
}

void certificates_from_pem(struct arena *arena, struct str pem, certificate_list *list) {
    struct str label, der;
    struct certificate certificate;
    while (pem_next(arena, &pem, &label, &der))
        if (str_is(label, "CERTIFICATE") && certificate_parse(der, &certificate)) *VEC_PUSH(arena, list) = certificate;
}

static bool name_matches(struct str pattern, struct str host) {
    struct str first_label;
    if (str_strip_prefix(&pattern, "*.") && (!str_cut(host, '.', &first_label, &host) || !first_label.len))
        return false;
    return pattern.len && str_equal_nocase(pattern, host);
}

bool certificate_covers(const struct certificate *certificate, const char *host) {
    struct address address;
    struct str wanted = str_of(host), rest = certificate->names, name;
    bool is_ip = address_parse(wanted, 0, &address);
    str_strip_suffix(&wanted, ".");
    for (int tag; der_next(&rest, &tag, &name);)
        if (is_ip ? tag == IP_ADDRESS && str_equal(name, address_bytes(&address))
                  : tag == DNS_NAME && name_matches(name, wanted))
            return true;
    return false;
}

void certificate_add_names(struct buf *out, const struct certificate *certificate) {
    struct str rest = certificate->names, name;
    size_t shown = 0;
    for (int tag; der_next(&rest, &tag, &name);) {
        char ip[INET6_ADDRSTRLEN];
        if (tag == IP_ADDRESS && (name.len == sizeof(struct in_addr) || name.len == sizeof(struct in6_addr)))
            name = str_of(inet_ntop(name.len == sizeof(struct in_addr) ? AF_INET : AF_INET6, name.ptr, ip, sizeof ip));
        else if (tag != DNS_NAME)
            continue;
        if (shown++ == MAX_NAMES_SHOWN) {
            buf_add_text(out, " and more");
            return;
        }
        buf_separate(out, ", ");
        buf_add_printable(out, name);
    }
}

bool certificate_allows_servers(const struct certificate *certificate) {
    struct str rest = certificate->usages, usage;
    while (der_take(&rest, OBJECT_ID, &usage))
        if (str_equal(usage, OID_SERVER_USAGE) || str_equal(usage, OID_ANY_USAGE)) return true;
    return !certificate->usages.ptr;
}

/* An IP constraint is an address and then a mask. A DNS one covers subdomains; after a leading dot, only those. */
static bool is_within(int tag, struct str name, struct str constraint) {
    if (tag == IP_ADDRESS) {
        if (constraint.len != 2 * name.len) return false;
        for (size_t i = 0; i < name.len; i++)
            if ((name.ptr[i] ^ constraint.ptr[i]) & constraint.ptr[name.len + i]) return false;
        return true;
    }
    if (!constraint.len) return true;
    if (name.len < constraint.len) return false;
    size_t extra = name.len - constraint.len;
    return str_equal_nocase(constraint, (struct str){name.ptr + extra, constraint.len}) &&
           (!extra || constraint.ptr[0] == '.' || name.ptr[extra - 1] == '.');
}

enum subtree_match { NONE_OF_THIS_TYPE, OUTSIDE, INSIDE };

static enum subtree_match match_subtrees(struct str subtrees, int name_tag, struct str name, bool excluding) {
    enum subtree_match match = NONE_OF_THIS_TYPE;
    struct str subtree, constraint;
    for (int tag; der_take(&subtrees, SEQUENCE, &subtree) && der_next(&subtree, &tag, &constraint);) {
        if (tag != name_tag) continue;
        /* A wildcard must not stand in for an excluded name either. */
        if (is_within(tag, name, constraint) || (excluding && tag == DNS_NAME && name_matches(name, constraint)))
            return INSIDE;
        match = OUTSIDE;
    }
    return match;
}

static size_t count_elements(struct str list) {
    size_t count = 0;
    struct str content;
    for (int tag; der_next(&list, &tag, &content);) count++;
    return count;
}

bool certificate_permits(const struct certificate *authority, const struct certificate *leaf) {
    size_t constraints = count_elements(authority->permitted) + count_elements(authority->excluded);
    if (constraints * count_elements(leaf->names) > MAX_NAME_COMPARISONS) return false;
    struct str rest = leaf->names, name;
    for (int tag; der_next(&rest, &tag, &name);) {
        if (tag != DNS_NAME && tag != IP_ADDRESS) continue;
        if (match_subtrees(authority->permitted, tag, name, false) == OUTSIDE ||
            match_subtrees(authority->excluded, tag, name, true) == INSIDE)
            return false;
    }
    return true;
}
