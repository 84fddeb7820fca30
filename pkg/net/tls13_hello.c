#include "net/tls13_hello.h"

enum { VERSION_1_3 = 0x0304 };

const struct tls13_scheme tls13_schemes[TLS13_SCHEME_COUNT] = {
    {.code = 0x0403, .scheme = {.kind = SIGNATURE_ECDSA, .hash = &br_sha256_vtable}, .curve = BR_EC_secp256r1},
    {.code = 0x0503, .scheme = {.kind = SIGNATURE_ECDSA, .hash = &br_sha384_vtable}, .curve = BR_EC_secp384r1},
    {.code = 0x0603, .scheme = {.kind = SIGNATURE_ECDSA, .hash = &br_sha512_vtable}, .curve = BR_EC_secp521r1},
    {.code = 0x0804, .scheme = {.kind = SIGNATURE_RSA_PSS, .hash = &br_sha256_vtable}},
    {.code = 0x0805, .scheme = {.kind = SIGNATURE_RSA_PSS, .hash = &br_sha384_vtable}},
    {.code = 0x0806, .scheme = {.kind = SIGNATURE_RSA_PSS, .hash = &br_sha512_vtable}},
};
/* RSA with PKCS #1 padding may sign certificates only. */
static const uint16_t certificate_schemes[] = {0x0401, 0x0501, 0x0601};
static const int groups[] = {BR_EC_curve25519, BR_EC_secp256r1, BR_EC_secp384r1, BR_EC_secp521r1};

bool tls13_offer_regroup(struct tls13_offer *offer, int group, const br_prng_class **random) {
    bool is_offered = false;
    for (size_t i = 0; i < COUNT(groups); i++) is_offered |= groups[i] == group;
    if (!is_offered || group == offer->group) return false;
    offer->group = group;
    return br_ec_keygen(random, &br_ec_all_m31, &offer->key, offer->key_bytes, group) > 0;
}

/* The session id means nothing, but middleboxes pass what looks like a resumption of TLS 1.2. */
void tls13_offer_init(struct tls13_offer *offer, const char *server_name, const br_prng_class **random) {
    *offer = (struct tls13_offer){.server_name = server_name};
    (*random)->generate(random, offer->random, sizeof offer->random);
    (*random)->generate(random, offer->session_id, sizeof offer->session_id);
    tls13_offer_regroup(offer, groups[0], random);
}

/* Each extension that we send holds one vector. */
static void add_extension(struct buf *out, enum tls13_extension type, struct buf *list, size_t width) {
    wire_add_number(out, type, 2);
    wire_add_number(out, (uint32_t)(width + list->len), 2);
    wire_add_vector(out, buf_str(list), width);
    buf_release(list);
}

static void add_extensions(struct buf *out, const struct tls13_offer *offer, struct str cookie) {
    struct buf list = {0};
    if (offer->server_name) {
        wire_add_number(&list, 0, 1);
        wire_add_vector(&list, str_of(offer->server_name), 2);
        add_extension(out, EXTENSION_SERVER_NAME, &list, 2);
    }
    wire_add_number(&list, VERSION_1_3, 2);
    add_extension(out, EXTENSION_VERSIONS, &list, 1);

    for (size_t i = 0; i < COUNT(groups); i++) wire_add_number(&list, (uint32_t)groups[i], 2);
    add_extension(out, EXTENSION_GROUPS, &list, 2);

    for (size_t i = 0; i < COUNT(tls13_schemes); i++) wire_add_number(&list, tls13_schemes[i].code, 2);
    for (size_t i = 0; i < COUNT(certificate_schemes); i++) wire_add_number(&list, certificate_schemes[i], 2);
    add_extension(out, EXTENSION_SIGNATURES, &list, 2);

    char point[BR_EC_KBUF_PUB_MAX_SIZE];
    wire_add_number(&list, (uint32_t)offer->group, 2);
    wire_add_vector(&list,
                    (struct str){.ptr = point, .len = br_ec_compute_pub(&br_ec_all_m31, NULL, point, &offer->key)}, 2);
    add_extension(out, EXTENSION_KEY_SHARE, &list, 2);

    if (!cookie.len) return;
    buf_add_str(&list, cookie);
    add_extension(out, EXTENSION_COOKIE, &list, 2);
}

void tls13_write_client_hello(struct buf *out, const struct tls13_offer *offer, struct str cookie) {
    wire_add_number(out, TLS13_LEGACY_VERSION, 2);
    buf_add(out, offer->random, sizeof offer->random);
    wire_add_vector(out, (struct str){.ptr = (const char *)offer->session_id, .len = sizeof offer->session_id}, 1);
    struct wire_mark suites = wire_begin(out, 2);
    for (size_t i = 0; i < COUNT(tls13_suites); i++) wire_add_number(out, tls13_suites[i].code, 2);
    wire_end(out, suites);
    /* The one method of compression is none. */
    wire_add_vector(out, (struct str){.ptr = "", .len = 1}, 1);
    struct wire_mark extensions = wire_begin(out, 2);
    add_extensions(out, offer, cookie);
    wire_end(out, extensions);
}

static bool is_known(uint32_t extension) {
    return extension == EXTENSION_SERVER_NAME || extension == EXTENSION_GROUPS || extension == EXTENSION_SIGNATURES ||
           extension == EXTENSION_VERSIONS || extension == EXTENSION_COOKIE || extension == EXTENSION_KEY_SHARE;
}

bool tls13_read_extensions(struct tls13_records *records, struct str list, const enum tls13_extension *wanted,
                           size_t count, bool ignores_others, struct str *found) {
    for (size_t i = 0; i < count; i++) found[i] = (struct str){0};
    for (struct wire_reader reader = {.rest = list}; reader.rest.len;) {
        uint32_t type = wire_number(&reader, 2);
        struct str content = wire_vector(&reader, 2);
        size_t i = 0;
        while (i < count && wanted[i] != type) i++;
        if (reader.overran || (i < count && found[i].ptr))
            return tls13_refuse(records, BR_ALERT_DECODE_ERROR, "sent a malformed or repeated extension");
        if (i < count)
            found[i] = content;
        else if (is_known(type))
            return tls13_refuse(records, BR_ALERT_ILLEGAL_PARAMETER, "sent an extension where it does not belong");
        else if (!ignores_others)
            return tls13_refuse(records, BR_ALERT_UNSUPPORTED_EXTENSION, "sent an extension that was not asked for");
    }
    return true;
}

static bool is_retry_request(struct str random) {
    unsigned char mark[br_sha256_SIZE];
    hash_bytes(&br_sha256_vtable, str_of("HelloRetryRequest"), mark);
    return str_equal(random, (struct str){.ptr = (char *)mark, .len = sizeof mark});
}

static bool read_choices(struct tls13_records *records, struct str list, struct tls13_server_hello *hello) {
    enum { SUPPORTED_VERSION, SHARE, COOKIE, MAX_COOKIE_BYTES = 32 << 10 };
    static const enum tls13_extension wanted[] = {
        [SUPPORTED_VERSION] = EXTENSION_VERSIONS, [SHARE] = EXTENSION_KEY_SHARE, [COOKIE] = EXTENSION_COOKIE};
    struct str found[COUNT(wanted)] = {0};
    if (!tls13_read_extensions(records, list, wanted, hello->is_retry ? COUNT(wanted) : COOKIE, false, found))
        return false;
    struct wire_reader version = {.rest = found[SUPPORTED_VERSION]}, share = {.rest = found[SHARE]},
                       cookie = {.rest = found[COOKIE]};
    if (wire_number(&version, 2) != VERSION_1_3 || !wire_is_done(&version))
        return tls13_refuse(records,
                            found[SUPPORTED_VERSION].ptr ? BR_ALERT_ILLEGAL_PARAMETER : BR_ALERT_PROTOCOL_VERSION,
                            "chose another version");
    if (!found[SHARE].ptr && !found[COOKIE].ptr)
        return hello->is_retry ? tls13_refuse(records, BR_ALERT_ILLEGAL_PARAMETER, "asked for the same hello again")
                               : tls13_refuse(records, ALERT_MISSING_EXTENSION, "shared no key");
    if (found[SHARE].ptr) hello->group = (int)wire_number(&share, 2);
    if (!hello->is_retry) hello->key = wire_vector(&share, 2);
    if (found[COOKIE].ptr) hello->cookie = wire_vector(&cookie, 2);
    bool is_empty = (found[SHARE].ptr && !hello->group) || (found[COOKIE].ptr && !hello->cookie.len);
    return (wire_is_done(&share) && wire_is_done(&cookie) && !is_empty && hello->cookie.len <= MAX_COOKIE_BYTES) ||
           tls13_refuse(records, BR_ALERT_DECODE_ERROR, "sent a malformed key share or cookie");
}

bool tls13_read_server_hello(struct tls13_records *records, const struct tls13_offer *offer, struct str body,
                             struct tls13_server_hello *hello) {
    struct wire_reader reader = {.rest = body};
    uint32_t version = wire_number(&reader, 2);
    *hello = (struct tls13_server_hello){.is_retry = is_retry_request(wire_bytes(&reader, TLS13_RANDOM_BYTES))};
    struct str session_id = wire_vector(&reader, 1);
    uint32_t suite = wire_number(&reader, 2), compression = wire_number(&reader, 1);
    struct str extensions = wire_vector(&reader, 2);
    if (!wire_is_done(&reader)) return tls13_refuse(records, BR_ALERT_DECODE_ERROR, "sent a malformed hello");
    for (size_t i = 0; i < COUNT(tls13_suites); i++)
        if (tls13_suites[i].code == suite) hello->suite = &tls13_suites[i];
    bool echoes =
        str_equal(session_id, (struct str){.ptr = (const char *)offer->session_id, .len = sizeof offer->session_id});
    if (version != TLS13_LEGACY_VERSION || !echoes || !hello->suite || compression)
        return tls13_refuse(records, BR_ALERT_ILLEGAL_PARAMETER, "chose something that was not offered");
    return read_choices(records, extensions, hello);
}

bool tls13_agree(const struct tls13_offer *offer, const struct tls13_server_hello *hello, struct tls13_secret *secret) {
    static const unsigned char zeros[BR_EC_KBUF_PUB_MAX_SIZE];
    const br_ec_impl *curves = &br_ec_all_m31;
    unsigned char point[BR_EC_KBUF_PUB_MAX_SIZE];
    size_t point_len, x_len;
    curves->generator(offer->group, &point_len);
    if (hello->group != offer->group || hello->key.len != point_len) return false;
    memcpy(point, hello->key.ptr, point_len);
    if (!curves->mul(point, point_len, offer->key.x, offer->key.xlen, offer->group)) return false;
    const unsigned char *x = point + curves->xoff(offer->group, &x_len);
    *secret = tls13_handshake_secret(hello->suite, (struct str){.ptr = (const char *)x, .len = x_len});
    /* X25519 takes any point, and one of small order gives zero whatever our key is. */
    return !secrets_equal(x, zeros, x_len);
}
