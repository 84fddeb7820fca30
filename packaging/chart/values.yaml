image:
  # Required: where you pushed the image that `./build.sh image` makes.
  repository: ""
  # The chart's version if empty.
  tag: ""
imagePullSecrets: []

# Any of vertical, horizontal, resize and nodes. The controller gets the permissions of these and no others.
engines: [vertical, horizontal]
# The controller may only read, and shows in `status` what it would do.
readOnly: false
# The one namespace to serve, with Roles alone. All are served if it is empty.
watchNamespace: ""
# The CRDs, the admission policy for queries and the roles for users. Only one release in a cluster can own them.
crds: true
# Flags of the controller, by the names in docs/settings.md, such as `stable-window: 90s`. Its ConfigMap wins over them.
settings: {}

# The Secrets are yours to make, in the release's namespace.
prometheus:
  # A URL, or NAMESPACE/SERVICE:PORT to go through the API server.
  address: ""
  # The value of the header X-Scope-OrgID.
  tenant: ""
  tokenSecret: {name: "", key: token}
  # Each is like {header: Authorization, name: prometheus, key: basic}.
  headerSecrets: []
managementCluster:
  # For the nodes engine, if Cluster API's objects are in another cluster. The kubeconfig must name no file or program.
  kubeconfigSecret: {name: "", key: kubeconfig}

replicas: 2
# These are laid over the requests that `install` gives.
resources: {}
tolerations: []
nodeSelector: {}
affinity: {}
priorityClassName: ""
podAnnotations: {}

# These two need the Prometheus Operator. Give the labels by which your Prometheus selects such objects.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s
# The alerts read the series that the ServiceMonitor collects.
prometheusRule:
  enabled: false
  labels: {}
