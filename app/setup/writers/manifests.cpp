#include <fmt/format.h>

#include "app/setup/text/placeholders.h"
#include "app/setup/text/quoting.h"
#include "app/setup/writers/plan.h"
#include "engine/support/text.h"

namespace headcheck::pasted {
namespace {

/// Compose refers to a variable as ${NAME}, and Kubernetes as $(NAME). Both take $$ for $.
std::string manifestString(const std::string& text, std::string_view brackets) {
    return yamlString(spellPieces(
        text, [](const std::string& piece) { return replaceAll(piece, "$", "$$"); },
        [&](const std::string& name) { return fmt::format("${}{}{}", brackets[0], name, brackets[1]); }));
}

std::string manifestList(std::string_view key, const std::vector<std::string>& items, int indent,
                         std::string_view brackets) {
    std::string text = items.empty() ? "" : fmt::format("{:{}}{}:\n", "", indent, key);
    for (const std::string& item : items) {
        text += fmt::format("{:{}}- {}\n", "", indent + 2, manifestString(item, brackets));
    }
    return text;
}

std::vector<std::string> allWords(const ExportPlan& plan) {
    std::vector<std::string> words;
    for (const auto& group : plan.wordGroups()) {
        words.insert(words.end(), group.begin(), group.end());
    }
    return words;
}

std::string kubernetesEnvironment(const ExportPlan& plan) {
    std::string text;
    const std::set<std::string> references = plan.references();
    for (const std::string& name : references) {
        text += fmt::format(
            "            - name: {0}\n              valueFrom:\n                secretKeyRef: {{name: vllm, key: "
            "{0}}}\n",
            yamlString(name));
    }
    for (const auto& [name, value] : plan.environment) {
        if (!references.contains(name)) {
            text += fmt::format("            - name: {}\n              value: {}\n", yamlString(name),
                                manifestString(value, "()"));
        }
    }
    return text.empty() ? "" : "          env:\n" + text;
}

constexpr std::string_view kComposeFile = R"(services:
  vllm:
    image: {image}
{entrypoint}{command}{environment}    ipc: host
{network}{volumes}    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: {gpus}
              capabilities: [gpu]
    healthcheck:
      test: {health}
      interval: 30s
      start_period: 15m
    restart: unless-stopped
)";

constexpr std::string_view kKubernetesFile = R"(apiVersion: apps/v1
kind: Deployment
metadata:
  name: vllm
spec:
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels: {{app: vllm}}
  template:
    metadata:
      labels: {{app: vllm}}
    spec:
      # A service named vllm would otherwise set VLLM_PORT, which vLLM reads.
      enableServiceLinks: false
      containers:
        - name: vllm
          image: {image}
{entrypoint}{command}{environment}          ports:
            - containerPort: {port}
          resources:
            limits:
              nvidia.com/gpu: "{gpus}"
          startupProbe:
            {probe}
            periodSeconds: 10
            failureThreshold: 180
          readinessProbe:
            {probe}
          volumeMounts:
            - {{name: shared-memory, mountPath: /dev/shm}}
            - {{name: cache, mountPath: {cache}}}
{mounts}      volumes:
        - name: shared-memory
          emptyDir: {{medium: Memory, sizeLimit: 16Gi}}
        - name: cache
          persistentVolumeClaim: {{claimName: vllm-cache}}
{volumes}---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: vllm-cache
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {{storage: 200Gi}}
---
apiVersion: v1
kind: Service
metadata:
  name: vllm
spec:
  selector: {{app: vllm}}
  ports:
    - {{port: {hostPort}, targetPort: {port}}}
)";

}  // namespace

std::string writeCompose(const ExportPlan& plan) {
    std::string environment;
    for (const auto& [name, value] : plan.environment) {
        environment += fmt::format("      {}: {}\n", yamlString(name), manifestString(value, "{}"));
    }
    std::vector<std::string> volumes{plan.cacheOnHost + ":" + kCacheInImage};
    for (const Mount& mount : plan.mounts) {
        volumes.push_back(mount.host + ":" + mount.target + (mount.readOnly ? ":ro" : ""));
    }
    Json health = healthCommand(plan);
    health.insert(health.begin(), "CMD");
    return plan.statement + plan.referenceNote("in the environment or in .env") +
           fmt::format(
               kComposeFile, fmt::arg("image", manifestString(plan.image, "{}")),
               fmt::arg("entrypoint", manifestList("entrypoint", installingEntrypoint(plan), 4, "{}")),
               fmt::arg("command", manifestList("command", allWords(plan), 4, "{}")),
               fmt::arg("environment", environment.empty() ? "" : "    environment:\n" + environment),
               fmt::arg("network",
                        plan.loopbackOnly
                            ? "    network_mode: host\n"
                            : manifestList("ports", {fmt::format("{}:{}", plan.hostPort, plan.port)}, 4, "{}")),
               fmt::arg("volumes", manifestList("volumes", volumes, 4, "{}")),
               fmt::arg("gpus", plan.environment.contains("CUDA_VISIBLE_DEVICES") ? "all" : std::to_string(plan.gpus)),
               fmt::arg("health", yamlValue(health)));
}

std::string writeKubernetes(const ExportPlan& plan) {
    std::string notes = plan.referenceNote("in a Secret named vllm");
    if (plan.loopbackOnly) {
        notes += "# With this --host the Service cannot reach the server: remove it to serve the cluster.\n";
    }
    if (plan.environment.contains("CUDA_VISIBLE_DEVICES")) {
        notes += "# CUDA_VISIBLE_DEVICES counts from 0 among the cards that the pod is given.\n";
    }
    std::string mounts;
    std::string volumes;
    for (std::size_t index = 0; index < plan.mounts.size(); ++index) {
        const Mount& mount = plan.mounts[index];
        mounts += fmt::format("            - {{name: host-{}, mountPath: {}, readOnly: {}}}\n", index + 1,
                              doubleQuoted(mount.target), mount.readOnly);
        volumes += fmt::format("        - name: host-{}\n          hostPath: {{path: {}}}\n", index + 1,
                               doubleQuoted(mount.host));
        notes += mount.host.starts_with('/')
                     ? ""
                     : fmt::format("# Give volume host-{} an absolute path on the node.\n", index + 1);
    }
    const std::string probe = plan.loopbackOnly
                                  ? fmt::format("exec: {{command: {}}}", yamlValue(healthCommand(plan)))
                                  : fmt::format("httpGet: {{path: /health, port: {}{}}}", plan.port,
                                                plan.args.contains("ssl-certfile") ? ", scheme: HTTPS" : "");
    return plan.statement + notes +
           fmt::format(kKubernetesFile, fmt::arg("image", yamlString(plan.image)),
                       fmt::arg("entrypoint", manifestList("command", installingEntrypoint(plan), 10, "()")),
                       fmt::arg("command", manifestList("args", allWords(plan), 10, "()")),
                       fmt::arg("environment", kubernetesEnvironment(plan)), fmt::arg("port", plan.port),
                       fmt::arg("hostPort", plan.hostPort), fmt::arg("gpus", plan.gpus), fmt::arg("probe", probe),
                       fmt::arg("cache", kCacheInImage), fmt::arg("mounts", mounts), fmt::arg("volumes", volumes));
}

}  // namespace headcheck::pasted
