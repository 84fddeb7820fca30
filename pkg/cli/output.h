/* Standard output: the formats of -o, colour, and lists printed as JSON or YAML. */
#pragma once
#include "base/arena.h"
#include "base/error.h"

enum output_format {
    OUTPUT_TABLE,
    OUTPUT_WIDE,
    OUTPUT_JSON,
    OUTPUT_YAML,
    OUTPUT_NAME,
    OUTPUT_CSV,
    OUTPUT_PATCH,
    OUTPUT_DIFF,
    OUTPUT_MARKDOWN,
    OUTPUT_HTML,
};

static inline bool output_is_document(enum output_format format) {
    return format == OUTPUT_JSON || format == OUTPUT_YAML;
}
static inline bool output_is_for_people(enum output_format format) {
    return format == OUTPUT_TABLE || format == OUTPUT_WIDE;
}

/* Reads the value of -o, where NULL and "" mean a table. `offered` is the command's own comma-separated choice, such as
 * "wide,json,yaml". Anything else is an ERROR_USAGE that lists the choice. */
bool output_format_parse(const char *text, const char *offered, enum output_format *format, struct error *err);

/* Writes and empties the buffer. A closed pipe ends the program quietly; any other failure ends it with status 1. */
void output_write(struct buf *text);
/* The same, and then it releases the buffer. */
void output_finish(struct buf *text);
void output_printf(const char *format, ...) PRINTF(1, 2);

enum colour { COLOUR_NONE, COLOUR_BOLD, COLOUR_DIM, COLOUR_RED, COLOUR_GREEN, COLOUR_YELLOW, COLOUR_CYAN };
/* Whether the descriptor is a terminal that can move its cursor, and NO_COLOR is not set. */
bool output_is_lively(int fd);
/* Adds the text as it is, in colour if standard output is lively. */
void buf_add_coloured(struct buf *out, enum colour colour, struct str text);

/* Adds text to Markdown, in a table's cell or a sentence, so that it stays plain text on one line. */
void buf_add_markdown(struct buf *out, struct str text);

/* Prints {"items":[...]} one item at a time. Set the format to OUTPUT_JSON or OUTPUT_YAML, and the rest to zero. */
struct item_printer {
    enum output_format format;
    size_t printed;
    struct arena arena;
    struct buf text;
};
/* The item is compact JSON, as json_write makes it. */
void item_printer_add(struct item_printer *printer, struct str item);
/* Closes the list, which may be empty, and frees the printer. */
void item_printer_finish(struct item_printer *printer);

/* Prints one value, given as compact JSON, in OUTPUT_JSON or OUTPUT_YAML. */
void output_document(enum output_format format, struct str json);
/* The same, into a buffer. */
void output_add_document(struct buf *out, enum output_format format, struct str json);
