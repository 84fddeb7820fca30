/* YAML as it is written: every document of a text, and the bytes that each value takes. json/yaml.c reads it. */
#pragma once
#include "json/yaml.h"

/* "{{ name }}" reads as a mapping whose key is a mapping. Such a key is given this text. */
#define YAML_TEMPLATE_KEY "{{"

/* In all the documents together, with aliases expanded. */
enum { YAML_MAX_STREAM_VALUES = 2000000 };

enum yaml_style {
    STYLE_PLAIN,
    STYLE_SINGLE_QUOTED,
    STYLE_DOUBLE_QUOTED,
    STYLE_LITERAL,
    STYLE_FOLDED,
    STYLE_BLOCK,
    STYLE_FLOW
};

struct yaml_member {
    const char *key; /* "" in a list. */
    struct yaml_value *value;
    uint32_t start, line; /* Of the key. */
    bool is_borrowed;     /* By an alias or a << merge, so the value is written elsewhere. */
};
typedef VEC(struct yaml_member) yaml_members;

/* Aliases share values, so these form a graph. Positions are bytes of the whole text. */
struct yaml_value {
    struct json value; /* Its type, text and line. */
    yaml_members members;
    struct yaml_value *embedded;   /* See yaml_source_embedded. */
    uint32_t start, end;           /* With its anchor and tag. */
    uint32_t last_start, last_end; /* Of the last member that is written in it; the end is 0 if there is none. */
    uint32_t column;               /* Of the keys or dashes of a block. */
    uint32_t uses;                 /* How many paths lead to it. */
    uint32_t size;                 /* In values, with aliases expanded. */
    int height;
    enum yaml_style style;
    bool is_tagged; /* A scalar with a tag other than !!str, which another text might not suit. */
    bool is_merged; /* Into another mapping, by <<. */
};

struct yaml_source {
    struct str text;
    bool is_utf8;                       /* Otherwise it is UTF-16, and the positions mean nothing. */
    VEC(struct yaml_value *) documents; /* A text without any gets a null one at its end. */
};

/* The limits of size and depth are those of yaml_parse. The text is borrowed, and a NUL follows it. */
bool yaml_source_parse(struct arena *arena, struct str text, struct yaml_source *source, struct error *err);
/* The mapping or list that a "|" block holds as its text, or NULL. */
struct yaml_value *yaml_source_embedded(struct arena *arena, const struct yaml_source *source,
                                        struct yaml_value *block);

/* NULL if it is absent, or if `mapping` is NULL or no mapping. A null member is there. */
struct yaml_value *yaml_get(const struct yaml_value *mapping, const char *key);
/* The text of a scalar member, else "". */
static inline const char *yaml_get_text(const struct yaml_value *mapping, const char *key) {
    const struct yaml_value *value = yaml_get(mapping, key);
    return value && value->value.type != JSON_NULL ? value->value.text : "";
}
static inline bool yaml_is(const struct yaml_value *value, enum json_type type) {
    return value && value->value.type == type;
}
/* Visits the members of a value, which may be NULL. */
#define YAML_EACH(member, collection) VEC_EACH (member, yaml_members_of(collection))
static inline const yaml_members *yaml_members_of(const struct yaml_value *value) {
    static const yaml_members none = {0};
    return value ? &value->members : &none;
}
const struct json *yaml_tree(struct arena *arena, const struct yaml_value *value);
