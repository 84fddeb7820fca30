#include "net/certificate.h"

#include <arpa/inet.h>

#include "base/base64.h"
#include "base/timestamp.h"
#include "net/socket.h"

enum der_tag {
    BOOLEAN = 0x01,
    INTEGER = 0x02,
    OCTET_STRING = 0x04,
    OBJECT_ID = 0x06,
    UTC_TIME = 0x17,
    SEQUENCE = 0x30,
    DNS_NAME = 0x82,
    IP_ADDRESS = 0x87,
    VERSION_FIELD = 0xA0,
    PERMITTED_FIELD = 0xA0,
    EXCLUDED_FIELD = 0xA1,
    EXTENSIONS_FIELD = 0xA3,
};
enum { LONG_FORM = 0x80, MAX_LENGTH_BYTES = 3, MAX_NAMES_SHOWN = 8 };

#define OID(bytes) ((struct str){bytes, sizeof(bytes) - 1})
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

/* A distinguished name with its tag and length, as BearSSL wants it. */
static bool take_name(struct str *rest, struct str *name) {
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

static bool read_extension(struct str extension, struct certificate *certificate) {
    struct str id, value, field;
    if (!der_take(&extension, OBJECT_ID, &id)) return false;
    der_take(&extension, BOOLEAN, &field);
    if (!der_take(&extension, OCTET_STRING, &value)) return false;
    if (str_equal(id, OID_ALT_NAMES)) return der_take(&value, SEQUENCE, &certificate->names);
    if (str_equal(id, OID_USAGES)) return der_take(&value, SEQUENCE, &certificate->usages);
    if (str_equal(id, OID_NAME_CONSTRAINTS)) {
        if (!der_take(&value, SEQUENCE, &field)) return false;
        der_take(&field, PERMITTED_FIELD, &certificate->permitted);
        der_take(&field, EXCLUDED_FIELD, &certificate->excluded);
        return !field.len;
    }
    if (str_equal(id, OID_BASIC_CONSTRAINTS) && der_take(&value, SEQUENCE, &field)) {
        certificate->is_authority = der_take(&field, BOOLEAN, &value) && value.len && value.ptr[0];
        if (der_take(&field, INTEGER, &value) && value.len == 1)
            certificate->max_intermediates = (unsigned char)value.ptr[0];
    }
    return true;
}

bool certificate_parse(struct str der, struct certificate *certificate) {
    *certificate = (struct certificate){.der = der, .max_intermediates = INT64_MAX};
    struct str whole, fields, field, validity, extensions, extension;
    if (!der_take(&der, SEQUENCE, &whole) || !der_take(&whole, SEQUENCE, &fields)) return false;
    /* Version 1 has no extensions to say so, and old roots use it. */
    certificate->is_authority = !der_take(&fields, VERSION_FIELD, &field);
    if (!der_take(&fields, INTEGER, &field) || !der_take(&fields, SEQUENCE, &field) ||
        !take_name(&fields, &certificate->issuer) || !der_take(&fields, SEQUENCE, &validity) ||
        !take_time(&validity, &certificate->not_before) || !take_time(&validity, &certificate->not_after) ||
        !take_name(&fields, &certificate->subject))
        return false;
    for (int tag; der_next(&fields, &tag, &field);) {
        if (tag != EXTENSIONS_FIELD) continue;
        if (!der_take(&field, SEQUENCE, &extensions)) return false;
        while (extensions.len)
            if (!der_take(&extensions, SEQUENCE, &extension) || !read_extension(extension, certificate)) return false;
    }
    return !fields.len;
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

bool certificate_permits(const struct certificate *authority, const struct certificate *leaf) {
    struct str rest = leaf->names, name;
    for (int tag; der_next(&rest, &tag, &name);) {
        if (tag != DNS_NAME && tag != IP_ADDRESS) continue;
        if (match_subtrees(authority->permitted, tag, name, false) == OUTSIDE ||
            match_subtrees(authority->excluded, tag, name, true) == INSIDE)
            return false;
    }
    return true;
}
