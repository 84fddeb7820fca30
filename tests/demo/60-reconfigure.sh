title "Reconfiguring: change the controller's mind, with no restart"
cluster_up kcm kubelet metrics
use_namespace shop
ka install --crds-only >/dev/null
set_usage web cpu=400m memory=700Mi
add_deployment web 2
eventually ready_replicas_are web 2
add_vpa web
start_controller --leader-elect --recommender-interval 1s
eventually condition_is vpa/web RecommendationProvided True
show 'kubectl autoscale status'

narrate "A wider safety margin. --wait returns when the running controller has taken it."
before=$(field vpa/web .status.recommendation.containerRecommendations[0].target.cpu)
show 'kubectl autoscale reconfigure recommendation-margin-fraction=0.5 --wait'
eventually not field_is vpa/web .status.recommendation.containerRecommendations[0].target.cpu "$before"
show 'kubectl get vpa'

narrate "A typo cannot break it, even one that goes straight into the ConfigMap."
show "kubectl -n kubectl-autoscale patch configmap kubectl-autoscale -p '{\"data\": {\"stable-windo\": \"30s\"}}'"
eventually says rejected ka status
show 'kubectl autoscale status'
