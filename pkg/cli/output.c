#include "cli/output.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "json/writer.h"

bool output_format_parse(const char *text, const char *offered, enum output_format *format, struct error *err) {
    static const char *const names[] = {"table", "wide",  "json", "yaml",     "name",
                                        "csv",   "patch", "diff", "markdown", "html"};
    for (size_t i = 0; i < COUNT(names); i++) {
        if (!str_is_nocase(str_of(text_or(text, "table")), names[i])) continue;
        if (i != OUTPUT_TABLE && !list_contains(offered, names[i])) break;
        *format = (enum output_format)i;
        return true;
    }
    return error_set(err, ERROR_USAGE, "unknown output format \"%s\"; -o takes one of %s", text, offered);
}

void output_write(struct buf *text) {
    if (fwrite(buf_text(text), 1, text->len, stdout) != text->len || fflush(stdout) != 0) {
        if (errno == EPIPE) _exit(0);
        log_error("cannot write to standard output: %s", strerror(errno));
        _exit(1);
    }
    buf_truncate(text, 0);
}

void output_finish(struct buf *text) {
    output_write(text);
    buf_release(text);
}

void output_printf(const char *format, ...) {
    struct buf text = {0};
    BUF_ADD_FORMATTED(&text, format);
    output_finish(&text);
}

bool output_is_lively(int fd) {
    return text_empty(getenv("NO_COLOR")) && !text_equal(getenv("TERM"), "dumb") && isatty(fd);
}

void buf_add_coloured(struct buf *out, enum colour colour, struct str text) {
    static const int codes[] = {0, 1, 2, 31, 32, 33, 36};
    if (colour != COLOUR_NONE && text.len && output_is_lively(STDOUT_FILENO))
        buf_printf(out, "\033[%dm%.*s\033[0m", codes[colour], STR_ARG(text));
    else
        buf_add_str(out, text);
}

void buf_add_markdown(struct buf *out, struct str text) {
    struct buf printable = {0};
    buf_add_printable(&printable, text);
    for (const char *at = buf_text(&printable); *at; at++) {
        if (strchr("\\`*_[]<>|&~#$!@", *at)) buf_add_char(out, '\\');
        buf_add_char(out, *at);
    }
    buf_release(&printable);
}

static const struct json *parse_own(struct arena *arena, struct str json) {
    struct error err;
    const struct json *value = json_parse(arena, json, &err);
    if (value) return value;
    log_error("cannot print the result: %s", err.message);
    _exit(1);
}

void item_printer_add(struct item_printer *printer, struct str item) {
    bool first = printer->printed++ == 0;
    struct buf *text = &printer->text;
    if (printer->format == OUTPUT_YAML) {
        const char *list = arena_printf(&printer->arena, "[%.*s]", STR_ARG(item));
        if (first) buf_add_text(text, "items:\n");
        json_render_yaml(text, parse_own(&printer->arena, str_of(list)));
    } else {
        buf_add_text(text, first ? "{\n    \"items\": [\n        " : ",\n        ");
        json_render_pretty(text, parse_own(&printer->arena, item), 2);
    }
    arena_reset(&printer->arena);
    if (text->len > 32 * KIB) output_write(text);
}

void item_printer_finish(struct item_printer *printer) {
    if (!printer->printed)
        output_document(printer->format, str_of("{\"items\":[]}"));
    else if (printer->format != OUTPUT_YAML)
        buf_add_text(&printer->text, "\n    ]\n}\n");
    output_finish(&printer->text);
    arena_release(&printer->arena);
}

void output_add_document(struct buf *out, enum output_format format, struct str json) {
    struct arena arena = {0};
    if (format == OUTPUT_YAML) {
        json_render_yaml(out, parse_own(&arena, json));
    } else {
        json_render_pretty(out, parse_own(&arena, json), 0);
        buf_add_char(out, '\n');
    }
    arena_release(&arena);
}

void output_document(enum output_format format, struct str json) {
    struct buf text = {0};
    output_add_document(&text, format, json);
    output_finish(&text);
}
