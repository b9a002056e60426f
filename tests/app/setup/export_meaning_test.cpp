#include <algorithm>

#include "app/setup/write.h"
#include "engine/support/text.h"
#include "tests/app/setup/consumers.h"
#include "tests/app/setup/samples.h"
#include "tests/support/test.h"

using namespace headcheck;
using namespace headcheck::test;

namespace {

/// One guarded server in each form: reached from its own host only, with a key, as a user, on GPUs 2 and 3, and with a
/// template in /srv/llm.
const std::map<std::string, std::string> kGuarded{
    {"serve",
     "#!/bin/bash\n# Mine.\ncd /srv/llm\nsource /etc/llm/keys.env\nexport CUDA_VISIBLE_DEVICES=2,3\n"
     "sudo -E -u llm vllm serve Qwen/Qwen3-8B -tp 2 --host 127.0.0.1 --port 8001 --api-key madeUp7key29value \\\n"
     "  --chat-template chat.jinja\n"},
    {"docker",
     "# Mine.\ndocker run --gpus '\"device=2,3\"' -p 127.0.0.1:8001:8000 -u 1001:1001 --env-file /etc/llm/keys.env \\\n"
     "  -v /srv/llm:/t:ro example.com/ours/vllm:v0.30.0 Qwen/Qwen3-8B -tp 2 --api-key 'madeUp7key29value' \\\n"
     "  --chat-template /t/chat.jinja\n"},
    {"compose", R"(# Mine.
services:
  llm:
    image: example.com/ours/vllm:v0.30.0
    user: "1001:1001"
    env_file: /etc/llm/keys.env
    ports: ["127.0.0.1:8001:8000"]
    volumes: ["/srv/llm:/t:ro"]
    deploy: {resources: {reservations: {devices: [{driver: nvidia, device_ids: ["2", "3"], capabilities: [gpu]}]}}}
    command: [Qwen/Qwen3-8B, -tp, "2", --api-key, madeUp7key29value, --chat-template, /t/chat.jinja]
)"},
    {"systemd", R"(# Mine.
[Service]
User=llm
WorkingDirectory=/srv/llm
EnvironmentFile=/etc/llm/keys.env
Environment=CUDA_VISIBLE_DEVICES=2,3 HF_TOKEN=madeUp8key30value
ExecStart=/usr/bin/env vllm serve Qwen/Qwen3-8B -tp 2 --host 127.0.0.1 --port 8001 \
    --api-key madeUp7key29value --chat-template ./chat.jinja
)"},
};

constexpr const char* kPod = R"(# Mine.
apiVersion: v1
kind: Secret
metadata: {name: keys}
stringData: {token: madeUp9key31value}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: qwen, namespace: inference}
spec:
  template:
    spec:
      nodeSelector: {pool: fast}
      securityContext: {runAsUser: 1001}
      containers:
        - name: server
          image: vllm/vllm-openai:v0.30.0
          args: [/models/Qwen3-8B, --api-key, madeUp7key29value]
          env:
            - {name: HF_TOKEN, value: madeUp8key30value}
          envFrom: [{secretRef: {name: more-keys}}]
          resources: {limits: {nvidia.com/gpu: 1}}
          volumeMounts: [{name: weights, mountPath: /models}]
      volumes: [{name: weights, persistentVolumeClaim: {claimName: shared-weights}}]
)";

Export exportOfText(const std::string& text, std::string_view form) {
    return exportSetup(readText(text), std::ranges::find(kExportForms, form, &ExportForm::name)->form, "0.30.0");
}

/// Where a set-up can be reached from outside its container: "127.0.0.1:8001", ":8000" for everywhere, or "".
std::string listensAt(const Setup& setup) {
    if (setup.container.network == Container::Network::Private) {
        return setup.container.ports.empty()
                   ? ""
                   : setup.container.ports[0].address + ":" + setup.container.ports[0].hostPort;
    }
    return setup.args.value("host", "") + ":" + std::to_string(setup.args.value("port", 8000));
}

/// What a stand-in for vllm or docker is given, as one line.
std::string wordsUnderBash(const std::string& script, const std::string& variables) {
    return outputOfConsumer(script, "run.sh",
                            R"(vllm() { echo "started $*"; }; docker() { vllm "$@"; }; )" + variables + " . ./run.sh");
}

}  // namespace

class ExportMeaningTest : public QObject {
    Q_OBJECT

private slots:
    void aGuardedServerStaysGuarded_data() {
        QTest::addColumn<QString>("from");
        QTest::addColumn<QString>("to");
        for (const auto& [from, text] : kGuarded) {
            for (const char* to : {"serve", "docker", "compose", "kubernetes", "systemd", "yaml"}) {
                QTest::addRow("%s as %s", from.c_str(), to) << from.c_str() << to;
            }
        }
    }

    void aGuardedServerStaysGuarded() {
        QFETCH(QString, from);
        QFETCH(QString, to);
        const Export made = exportOfText(kGuarded.at(from.toStdString()), to.toStdString());
        const Setup read = readText(made.text);
        QVERIFY(!containsText(made.text, "madeUp"));
        QCOMPARE(containsText(made.text, "# Mine."), from == to);
        QVERIFY(!made.editOf);
        QVERIFY(read.args.contains("api-key"));
        VERIFY_CONTAINS(made.text, "/etc/llm/keys.env");
        VERIFY_CONTAINS(made.text,
                        from == "serve" || from == "systemd" ? (to == "systemd" ? "User=llm" : " llm") : "1001");
        if (from == "docker" || from == "compose") {
            VERIFY_CONTAINS(made.text, "example.com/ours/vllm:v0.30.0");
        }
        VERIFY_CONTAINS(read.onHost(read.arg("chat-template").get<std::string>()), "chat.jinja");
        VERIFY_CONTAINS(made.text, "/srv/llm");
        QCOMPARE(read.gpus.value_or(0), 2);
        for (const std::string& note : made.notes) {
            VERIFY_CONTAINS(made.text, "# " + note);
        }
        if (to == "kubernetes") {
            QCOMPARE(read.args.value("host", ""), "127.0.0.1");
            QVERIFY(!containsText(made.text, "kind: Service") && !containsText(made.text, "httpGet"));
            VERIFY_CONTAINS(made.text, "runAsNonRoot: true");
            VERIFY_CONTAINS(made.notes.back(), "the choice of cards (2,3)");
            return;
        }
        QCOMPARE(listensAt(read), "127.0.0.1:8001");
        QCOMPARE(read.container.devices.empty() ? read.environment.at("CUDA_VISIBLE_DEVICES") : read.container.devices,
                 "2,3");
        VERIFY_CONTAINS(made.text, "${VLLM_API_KEY:?}");
        if (to == "systemd") {
            QCOMPARE(outputOfConsumer(made.text, "vllm.service", kVerifyUnit), std::string());
        }
    }

    void composeRefusesToStartWithoutTheKey() {
        for (const char* from : {"compose", "docker"}) {
            const std::string text =
                replaceAll(exportOfText(kGuarded.at(from), "compose").text, "/etc/llm/keys.env", "keys.env");
            const std::string config = "touch keys.env; VLLM_API_KEY=$key docker-compose config";
            QVERIFY(outputOfConsumer(text, "compose.yaml", config).ends_with("(failed)"));
            const Json services =
                jsonOfConsumer(text, "compose.yaml", "key=given; " + config + " | " + kYamlAsJson)[0]["services"];
            VERIFY_CONTAINS(dumpJson(services.front()["command"]), R"("--api-key","given")");
        }
    }

    void bashRefusesToStartWithoutTheKey_data() {
        QTest::addColumn<QString>("text");
        for (const char* text :
             {"vllm serve a/b --api-key madeUp7key29value", "vllm serve a/b --api-key 'madeUp7key29value' # it's mine",
              "# Don't.\nvllm serve a/b --api-key=\"madeUp7key29value\"",
              "K=madeUp7key29value\nvllm serve a/b --api-key \"$K\"",
              "vllm serve a/b --api-key \"${VLLM_API_KEY:-madeUp7key29value}\"",
              "services:\n  a:\n    image: vllm/vllm-openai\n    command: [a/b, --api-key, \"${KEY:-}\"]\n",
              "services:\n  a:\n    image: vllm/vllm-openai\n    command: a/b ${KEY:+--api-key $KEY}\n"}) {
            QTest::newRow(text) << text;
        }
    }

    void bashRefusesToStartWithoutTheKey() {
        QFETCH(QString, text);
        for (const char* form : {"serve", "docker"}) {
            const std::string script = exportOfText(text.toStdString(), form).text;
            QVERIFY2(!containsText(wordsUnderBash(script, "VLLM_API_KEY="), "started"), script.c_str());
            QVERIFY2(containsText(wordsUnderBash(script, "VLLM_API_KEY='a b'"), "a b"), script.c_str());
        }
    }

    void aVariableHoldsAnyNumberOfFlags() {
        const std::string unit = "[Service]\nExecStart=/usr/bin/env vllm serve a/b --seed 1 $OPTS\n";
        for (const std::string& script :
             {exportOfText(unit, "serve").text, exportOfText("vllm serve a/b --seed 1 $OPTS", "docker").text}) {
            const std::string run = R"(vllm() { printf '[%s]' "$@"; }; docker() { vllm "$@"; }; . ./run.sh)";
            QVERIFY(outputOfConsumer(script, "run.sh", run).ends_with("[--seed][1]"));
            QVERIFY(outputOfConsumer(script, "run.sh", "OPTS='-tp 2'; " + run).ends_with("[1][-tp][2]"));
        }
        const Json service = jsonOfConsumer(exportOfText(unit, "compose").text, "a.yaml",
                                            kYamlAsJson + " < a.yaml")[0]["services"]["vllm"];
        QCOMPARE(service["entrypoint"][2].get<std::string>(), "exec vllm serve \"$$@\" $$OPTS");
        QVERIFY(service["environment"].contains("OPTS"));
    }

    void anOpenValueStaysOpenInAPod() {
        for (const char* text : {"vllm serve a/b $OPTS", "vllm serve a/b \"$OPTS\"", "vllm serve a/b -tp $OPTS",
                                 "vllm serve a/b --dtype $OPTS"}) {
            const std::string made = exportOfText(text, "kubernetes").text;
            const std::vector<Problem> problems = readText(made).problems;
            QVERIFY2(std::ranges::count(problems, Severity::Blocker, &Problem::severity) == 0, made.c_str());
            QVERIFY2(std::ranges::count(problems, "unset-variable", &Problem::id) == 1, made.c_str());
        }
    }

    void aFileOfVariablesStaysText() {
        const std::string script = exportOfText("docker run --env-file keys.env vllm/vllm-openai a/b", "serve").text;
        const std::string run = "vllm() { printenv VLLM_API_KEY B; }; . ./run.sh";
        QCOMPARE(
            outputOfConsumer(script, "run.sh", "printf '# A\\nVLLM_API_KEY=$ecret key=\\nB=\"1\"' >keys.env; " + run),
            "$ecret key=\n1\n");
        QVERIFY(outputOfConsumer(script, "run.sh", run).ends_with("No such file or directory\n(failed)"));
        VERIFY_CONTAINS(exportOfText(script, "docker").text, "--env-file ./keys.env");
    }

    void aPodKeepsItsTextAndLosesItsSecrets() {
        const Export made = exportOfText(kPod, "kubernetes");
        QVERIFY(!containsText(made.text, "madeUp") && !containsText(made.text, "<secret") &&
                !containsText(made.text, "kind: Secret"));
        VERIFY_CONTAINS(made.text, "# Mine.");
        const Json pod =
            jsonOfConsumer(made.text, "a.yaml", kYamlAsJson + " < a.yaml").back()["spec"]["template"]["spec"];
        QCOMPARE(dumpJson(pod["nodeSelector"]), R"({"pool":"fast"})");
        QCOMPARE(pod["containers"][0]["args"][2].get<std::string>(), "$(VLLM_API_KEY)");
        QCOMPARE(pod["containers"][0]["env"].size(), 2U);
        for (const Json& variable : pod["containers"][0]["env"]) {
            QCOMPARE(dumpJson(variable["valueFrom"]["secretKeyRef"]["key"]), dumpJson(variable["name"]));
        }
    }

    void aPodIsNotOpenedToTheNetwork() {
        for (const char* form : {"serve", "docker", "compose", "systemd"}) {
            const Export made = exportOfText(kPod, form);
            QCOMPARE(listensAt(readText(made.text)), "127.0.0.1:8000");
            for (const char* part : {"shared-weights", "more-keys.env", "1001", "nodeSelector"}) {
                VERIFY_CONTAINS(made.text, part);
            }
        }
    }

    void carries_data() {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("form");
        QTest::addColumn<QString>("lacks");
        const auto row = [](const char* has) -> QTestData& { return QTest::newRow(has); };
        const QString image = " vllm/vllm-openai:v0.30.0 a/b";
        const QString service = "services:\n  llm:\n    image: vllm/vllm-openai:v0.30.0\n    command: a/b\n";
        row("only containers on its network") << service + "    expose: [8000]\n" << "docker" << " -p ";
        row("kind: NetworkPolicy") << service << "kubernetes" << "hostPort";
        row("--host 127.0.0.1") << service << "serve" << "0.0.0.0";
        row("--host 192.0.2.10") << "docker run -p 192.0.2.10:80:8000" + image + " --host 0.0.0.0" << "serve"
                                 << "0.0.0.0";
        row("-p 127.0.0.1:81:8000") << service + "    ports: [{target: 8000, published: 81, host_ip: 127.0.0.1}]\n"
                                    << "docker" << "-p 81";
        row("[::1]:80:8000") << "docker run -p [::1]:80:8000" + image << "compose" << "network_mode";
        row("${BIND:?}:8000:8000") << "docker run -p $BIND:8000:8000" + image << "compose" << "\"8000:8000";
        row("--network host") << "vllm serve a/b --host $BIND" << "docker" << " -p ";
        row("http://192.0.2.10:8001/health") << "vllm serve a/b --host 192.0.2.10 --port 8001" << "compose" << "ports";
        row("hostNetwork: true") << "vllm serve a/b --host 192.0.2.10" << "kubernetes" << "localhost";
        row("-v /run/llm:/run/llm ") << "vllm serve a/b --uds /run/llm/a.sock" << "docker" << " -p ";
        row("--uds /run/vllm-socket/a.sock") << "vllm serve a/b --uds /run/a.sock" << "docker" << "/run:";
        row("path: /tmp/vllm-socket") << "vllm serve a/b --uds /tmp/a.sock" << "kubernetes" << "path: /tmp}";
        row("the host's /home/me/,") << "vllm serve a/b --allowed-local-media-path /home/me/" << "compose"
                                     << "/home/me:";
        row("the host's /var/run/docker.sock") << "ENGINE=/var/run/docker.sock vllm serve a/b" << "docker" << "sock:";
        row("It listens on 127.0.0.1 only") << "from vllm import LLM\nLLM('a/b')\n" << "docker" << " -p ";
        row("has no Service") << "from vllm import LLM\nLLM('a/b')\n" << "kubernetes" << "kind: Service";
        row("LoadCredential=api:/etc/credstore/api")
            << "[Service]\nSetCredential=api:opensesame\nExecStart=/bin/vllm serve a/b\n"
            << "systemd" << "opensesame";
        row("curl -u \"${SECRET_2:?}\"") << "#!/bin/sh\nsshpass -p one true\ncurl -u me:two a\nvllm serve a/b\n"
                                         << "serve" << "two";
        row("serve a/b $OPTS\n") << "vllm serve a/b ${OPTS}" << "systemd" << "OPTS:?";
        row("the flags in $OPTS") << "vllm serve a/b $OPTS" << "python" << "OPTS:?";
        row("a/b \\\n    \"${ONE:?}\"") << "vllm serve a/b \"$ONE\"" << "docker" << "$ONE";
        row("tcpSocket") << "vllm serve a/b --ssl-certfile /c.pem --ssl-cert-reqs 2" << "kubernetes" << "httpGet";
        row("-p 127.0.0.1:8000:8000") << "FROM vllm/vllm-openai:v0.30.0\nRUN true\nCMD [\"a/b\"]\n"
                                      << "docker" << "-p 8000";
        row("IPAddressDeny=") << "[Service]\nIPAddressDeny=any\nExecStart=/bin/vllm serve a/b\n" << "docker" << " -p ";
        row("volumes:\n  hf:\n    name: hf")
            << "docker run -v hf:/root/.cache/huggingface" + image << "compose" << "vllm-cache";
        row("-v ours_hf:/hf") << "name: ours\n" + service + "    volumes: [\"hf:/hf\"]\nvolumes: {hf: {}}\n"
                              << "docker" << "PROJECT";
        row("cap_drop:\n      - ALL") << "docker run --cap-drop ALL --read-only" + image << "compose" << "ipc";
        row("readOnlyRootFilesystem: true")
            << "docker run --cap-drop ALL --read-only" + image << "kubernetes" << "privileged";
        row("Not carried over: --label") << "docker run --label a=b" + image << "compose" << "a=b";
        row("      LEVEL:\n") << "docker run -e LEVEL" + image << "compose" << "LEVEL:?";
        row("entrypoint:\n      - /start")
            << "docker run --entrypoint /start our/vllm:1 a/b --max-model-len 9" << "compose" << "vllm-openai";
        row("command:\n      - vllm\n      - serve")
            << "docker run nvcr.io/nvidia/vllm:26.02 vllm serve a/b" << "compose" << "entrypoint";
        row("start-up script") << "docker run --entrypoint sh vllm/vllm-openai -c 'sh /p.sh; vllm serve a/b'"
                               << "compose" << "entrypoint";
        row("/dev/kfd") << "docker run --device /dev/kfd vllm/vllm-openai-rocm:v0.30.0 a/b" << "compose" << "nvidia";
        row("sql=/mnt/sql") << "vllm serve a/b --lora-modules sql=./sql --root-path /api" << "docker" << "/api:";
        row("-v /hub/models--a--b:/hub/models--a--b:ro")
            << "vllm serve /hub/models--a--b/snapshots/c" << "docker" << "snapshots/c:";
        row("the variable PATH") << "PATH=/opt/bin HF_HOME=/data vllm serve a/b" << "docker" << "/opt/bin";
        row("HF_HOME=/data/hf") << "docker run -v /data/hf:/root/.cache/huggingface" + image << "serve" << "/root";
        row("CUDA_VISIBLE_DEVICES=5") << "docker run --gpus '\"device=4,5\"' -e CUDA_VISIBLE_DEVICES=1" + image
                                      << "serve" << "=1";
        row("User=vllm") << "vllm serve ~/a" << "systemd" << "~/";
        row("\"$HOME\"/a:/models/a:ro") << "vllm serve ~/a" << "docker" << "~";
        const QString chart =
            "vllmApiKey: madeUp7key29value\nmodelSpec:\n- repository: vllm/vllm-openai\n  modelURL: a/b\n"
            "  nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: In, values: [fast]}]}]\n";
        row("-e VLLM_API_KEY") << chart << "docker" << "madeUp";
        row("nodeSelectorTerms") << chart << "kubernetes" << "madeUp";
        row("hf_token=os.environ[") << "from vllm import LLM\nLLM('a/b', hf_token='madeUp7key29value')\n"
                                    << "python" << "rivers";
        row("ui:\n    image: chat") << "It fails:\n```\n" + service + "  ui:\n    image: chat\n```\nWhy?\n"
                                    << "compose" << "Why";
        row("vllm serve a/b\n") << "I ran this and it failed\n$ vllm serve a/b\n" << "serve" << "failed";
    }

    void carries() {
        QFETCH(QString, text);
        QFETCH(QString, form);
        QFETCH(QString, lacks);
        const std::string made = exportOfText(text.toStdString(), form.toStdString()).text;
        VERIFY_CONTAINS(made, QTest::currentDataTag());
        QVERIFY2(!containsText(made, lacks.toStdString()), made.c_str());
    }

    /// The unit's own command, with systemd's $$ undone, beside a server that never answers.
    void theWaitEndsWithTheServer() {
        const std::string unit = exportOfText("vllm serve a/b", "systemd").text;
        const std::string wait =
            "printf '#!/bin/sh\\nexit 7\\n' >curl; chmod +x curl; true & wait $!; export MAINPID=$! PATH=.:$PATH; "
            "sed -n 's/[$][$]/$/g; s/^ExecStartPost=//p' vllm.service >wait.sh; timeout 60 sh wait.sh 2>log; echo $?";
        QCOMPARE(outputOfConsumer(unit, "vllm.service", wait), "1\n");
    }
};
HEADCHECK_TEST(ExportMeaningTest)
#include "export_meaning_test.moc"
