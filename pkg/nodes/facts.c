#include "nodes/facts.h"

bool host_ports_clash(const struct host_port *a, const struct host_port *b) {
    return a->port == b->port && text_equal(a->protocol, b->protocol) &&
           (!*a->address || !*b->address || text_equal(a->address, b->address));
}
