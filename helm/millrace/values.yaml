# See docs/kubernetes.md.

# Built from the Dockerfile, and pushed where the cluster can pull it.
image: ''
imagePullSecrets: []

# A Secret with MILLRACE_DATABASE_URL and MILLRACE_TOKEN. It may also hold MILLRACE_BROKER_URL,
# any other setting's variable, and a MILLRACE_SECRET_<NAME> for each secret of tasks.
existingSecret: millrace

# Where tasks and stream apps run. It must exist, and must not be the release's own: whoever can
# describe a Pod can read every Secret of its namespace.
taskNamespace: millrace-tasks

# Merged over the settings that the chart writes, in the form of the settings file.
settings: {}

# Further ports of the stream runner's Service, for built-in sources such as
# `http --address=0.0.0.0 --port=8080`.
streamPorts: [8080]

replicas:
  gateway: 1
  registry: 1
  launcher: 2
  composed-task-runner: 1
  scheduler: 1
  event-subscriber: 1
  stream-runner: 1

resources:
  requests: { cpu: 50m, memory: 192Mi }
