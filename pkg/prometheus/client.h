/* Requests to Prometheus's HTTP API, directly or through the API server's service proxy. One client serves all threads.
 * Kubernetes credentials go to the API server alone, and Prometheus's credentials to a direct URL alone. */
#pragma once
#include "kube/client.h"
#include "settings/settings.h"

/* NULL and 0 mean not given. */
struct prometheus_options {
    /* http[s]://HOST[:PORT][/PATH], or NAMESPACE/[https:]SERVICE:PORT[/PATH] for the service proxy */
    const char *address;
    const char *bearer_token, *bearer_token_file; /* the file is read again every minute */
    const char *username, *password;
    const char *ca_file;
    text_list headers;      /* "Name: value" */
    text_list header_files; /* "Name=PATH"; these are read again every minute too */
    bool insecure;
    int64_t timeout; /* for one request; 5 minutes if 0 */
};
/* Borrows the texts. With no username set, PROMETHEUS_USERNAME and PROMETHEUS_PASSWORD serve for a URL. */
struct prometheus_options prometheus_options_of(const struct settings *settings);

/* For an address of the service proxy, finds the Service's namespace and the name by which RBAC knows the proxy to it:
 * [https:]SERVICE:PORT. Any other address gives false. */
bool prometheus_find_service(const char *address, struct str *namespace, struct str *service);

struct prometheus;

/* Proxies commonly refuse request lines over 8 KiB. Calls whose parameters are no longer than this stay GETs. */
enum { PROMETHEUS_LONGEST_GET = 7000 };

/* Copies the options and makes no request. `kube` may be NULL for a direct URL. Returns NULL on failure. */
struct prometheus *prometheus_open(const struct prometheus_options *options, struct kube *kube, struct error *err);
/* Ignores NULL. */
void prometheus_close(struct prometheus *prometheus);
/* Fit to show. */
const char *prometheus_address(const struct prometheus *prometheus);

/* Calls /api/v1/ENDPOINT with encoded parameters, and hands over the body of a successful reply as it arrives. A
 * timeout of 0 is the client's. *retry_after receives the wait that a refusal asks for, or 0. Most callers want
 * query.h. */
bool prometheus_call(struct prometheus *prometheus, const char *endpoint, struct str parameters, int64_t timeout,
                     kube_sink *sink, void *context, int64_t *retry_after, struct error *err);
