kind: KubeletConfiguration
apiVersion: kubelet.config.k8s.io/v1beta1
tlsCertFile: /lab/guest.crt
tlsPrivateKeyFile: /lab/guest.key
authentication:
  x509:
    clientCAFile: /lab/ca.crt
# The guest has neither systemd nor iptables.
cgroupDriver: cgroupfs
makeIPTablesUtilChains: false
