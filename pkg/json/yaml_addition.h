/* What the YAML editor adds to a text, and how that is spelled. */
#pragma once
#include "json/yaml_source.h"

/* A string, or else a mapping or list of further additions. */
struct yaml_addition {
    const char *key, *text;
    bool is_list;
    VEC(struct yaml_addition *) members;
};

struct yaml_manner {
    const char *line_end;
    size_t indent, dash_indent; /* Of a block mapping and of a block list, beneath their key. */
    enum yaml_style quoting;    /* Of values. */

    /* In flow style. */
    bool is_json, is_tight; /* Tight has no space after a colon or a comma. */
    struct str step;        /* Of indentation; empty keeps all on one line. */
};

/* Writes each member of a mapping or list, after a line end and at that column. */
void yaml_spell_block(struct buf *out, const struct yaml_addition *collection, size_t column,
                      const struct yaml_manner *manner);
/* Writes the members without their brackets. With a step, each starts a line, after `margin`. */
void yaml_spell_flow_members(struct buf *out, const struct yaml_addition *collection, struct str margin,
                             const struct yaml_manner *manner);
/* A whole value, which starts on a line that has that margin. */
void yaml_spell_flow(struct buf *out, const struct yaml_addition *addition, struct str margin,
                     const struct yaml_manner *manner);
