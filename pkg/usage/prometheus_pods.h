/* Lists the pods that Prometheus knows in the reader's namespaces, leaving out those of other clusters. */
#pragma once
#include "usage/prometheus_scan.h"

/* Fills the scan's pods and matchers. It gives up on each namespace that cannot be listed, and fails only if our
 * cluster cannot be told. */
bool scan_list_pods(struct history_scan *scan, struct error *err);
