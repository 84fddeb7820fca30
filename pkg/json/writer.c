#include "json/writer.h"

#include <math.h>

#include "base/utf8.h"

static void write_comma(struct buf *out, char next) {
    if (out->len && next && !strchr("{[:,", out->ptr[out->len - 1]) && !strchr("}],:", next)) buf_add_char(out, ',');
}

static void write_double(struct buf *out, double value) {
    if (!isfinite(value)) {
        buf_add_text(out, "null");
        return;
    }
    struct short_text text = short_printf("%.15g", value);
    if (strtod(text.text, NULL) != value) text = short_printf("%.17g", value);
    buf_add_text(out, text.text);
}

static void write_tree(struct buf *out, const struct json *value) {
    if (json_is(value, JSON_STRING)) {
        buf_add_quoted(out, str_of(value->text));
    } else if (!value || value->type < JSON_ARRAY) {
        buf_add_text(out, value ? value->text : "null");
    } else {
        bool is_object = value->type == JSON_OBJECT;
        buf_add_text(out, is_object ? "{" : "[");
        JSON_EACH (item, value) {
            if (is_object) json_write(out, "%s:", item->key);
            write_tree(out, item);
            if (item->next) buf_add_char(out, ',');
        }
        buf_add_text(out, is_object ? "}" : "]");
    }
}

/* Returns the rest of the template. */
static const char *write_argument(struct buf *out, const char *conversion, va_list *args) {
    const char *text;
    switch (*conversion) {
    case 's':
        text = va_arg(*args, const char *);
        text ? buf_add_quoted(out, str_of(text)) : buf_add_text(out, "null");
        break;
    case '.': {
        int len = va_arg(*args, int);
        buf_add_quoted(out, (struct str){va_arg(*args, const char *), (size_t)len});
        return conversion + strlen(".*s");
    }
    case 'd': buf_printf(out, "%d", va_arg(*args, int)); break;
    case 'l':
    case 'z': buf_printf(out, "%ld", va_arg(*args, long)); return conversion + strlen("ld");
    case 'g': write_double(out, va_arg(*args, double)); break;
    case 'c': buf_add_text(out, va_arg(*args, int) ? "true" : "false"); break;
    case 'p': write_tree(out, va_arg(*args, const struct json *)); break;
    case '%': buf_add_char(out, '%'); break;
    default: abort(); /* a conversion that the header does not list */
    }
    return conversion + 1;
}

static void write_template(struct buf *out, const char *format, va_list *args) {
    write_comma(out, *format);
    while (*format) {
        char c = *format++;
        if (c == '%')
            format = write_argument(out, format, args);
        else
            buf_add_char(out, (char)(c == '\'' ? '"' : c));
    }
}

void json_write(struct buf *out, const char *format, ...) {
    va_list args;
    va_start(args, format);
    write_template(out, format, &args);
    va_end(args);
}

char *json_format(struct arena *arena, const char *format, ...) {
    struct buf out = {0};
    va_list args;
    va_start(args, format);
    write_template(&out, format, &args);
    va_end(args);
    return arena_take(arena, &out);
}

void json_write_raw(struct buf *out, const char *json) {
    write_comma(out, *json);
    buf_add_text(out, json);
}

void json_write_nonempty(struct buf *out, const char *key, const char *text) {
    if (!text_empty(text)) json_write(out, "%s:%s", key, text);
}

void json_write_texts(struct buf *out, const char *key, const text_list *texts) {
    json_write(out, "%s:[", key);
    VEC_EACH (text, texts) json_write(out, "%s", *text);
    json_write(out, "]");
}

void json_render_pretty(struct buf *out, const struct json *value, int level) {
    if (!json_count(value)) {
        write_tree(out, value);
        return;
    }
    bool is_object = value->type == JSON_OBJECT;
    buf_add_text(out, is_object ? "{" : "[");
    JSON_EACH (item, value) {
        buf_printf(out, "\n%*s", 4 * (level + 1), "");
        if (is_object) {
            buf_add_quoted(out, str_of(item->key));
            buf_add_text(out, ": ");
        }
        json_render_pretty(out, item, level + 1);
        if (item->next) buf_add_char(out, ',');
    }
    buf_printf(out, "\n%*s%s", 4 * level, "", is_object ? "}" : "]");
}

/* Whether every YAML version reads the bare text as this very string. */
static bool is_plain_yaml(const char *text) {
    static const char *const keywords[] = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"};
    struct str whole = str_of(text);
    const char *after_digits = text + strspn(text, DIGITS);
    if (after_digits != text) return list_contains("m,k,M,G,Ki,Mi,Gi,Ti,s,h", after_digits);
    if (!strspn(text, LETTERS "/") || !str_consists_of(whole, LETTERS DIGITS " ./_-=,()")) return false;
    for (size_t i = 0; i < COUNT(keywords); i++)
        if (str_is_nocase(whole, keywords[i])) return false;
    return text[whole.len - 1] != ' ';
}

static void write_yaml_text(struct buf *out, const char *text) {
    is_plain_yaml(text) ? buf_add_text(out, text) : buf_add_quoted(out, str_of(text));
}

/* YAML marks a key of over 1024 characters with a question mark, and escapes can make one six times as long. */
enum { LONGEST_UNMARKED_KEY = 1000 / 6 };

static void write_yaml_key(struct buf *out, const char *key, int indent) {
    bool marked = strlen(key) > LONGEST_UNMARKED_KEY;
    if (marked) buf_add_text(out, "? ");
    write_yaml_text(out, key);
    if (marked) buf_printf(out, "\n%*s", indent, "");
}

/* The cursor already stands where the first line goes. */
static void write_yaml(struct buf *out, const struct json *value, int indent) {
    if (!json_count(value)) {
        json_is(value, JSON_STRING) ? write_yaml_text(out, value->text) : write_tree(out, value);
        buf_add_char(out, '\n');
        return;
    }
    JSON_EACH (item, value) {
        int inner = indent + 2;
        if (item != json_first(value)) buf_printf(out, "%*s", indent, "");
        if (value->type == JSON_ARRAY) {
            buf_add_text(out, "- ");
        } else {
            if (item->type == JSON_ARRAY) inner = indent;
            write_yaml_key(out, item->key, indent);
            item->count ? buf_printf(out, ":\n%*s", inner, "") : buf_add_text(out, ": ");
        }
        write_yaml(out, item, inner);
    }
}

void json_render_yaml(struct buf *out, const struct json *value) { write_yaml(out, value, 0); }
