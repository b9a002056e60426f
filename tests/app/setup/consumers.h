#pragma once

#include <QProcess>
#include <QTemporaryDir>
#include <string>

#include "engine/support/files.h"
#include "engine/support/json.h"

namespace headcheck::test {

/// Runs a script in a folder that holds the export as `file`. The output ends in "(failed)" if the script does.
inline std::string outputOfConsumer(const std::string& exported, const std::string& file, const std::string& script) {
    const QTemporaryDir folder;
    writeFileAtomically(folder.filePath(file.c_str()).toStdString(), exported);
    QProcess process;
    process.setWorkingDirectory(folder.path());
    process.setProcessChannelMode(QProcess::MergedChannels);
    process.start("bash", {"-c", QString::fromStdString(script)});
    process.waitForFinished(120'000);
    return process.readAll().toStdString() + (process.exitCode() == 0 ? "" : "(failed)");
}

inline Json jsonOfConsumer(const std::string& exported, const std::string& file, const std::string& script) {
    const std::string output = outputOfConsumer(exported, file, script);
    return parseJson(output, output);
}

inline const std::string kYamlAsJson =
    "/usr/bin/python3 -c 'import json, sys, yaml; print(json.dumps(list(yaml.safe_load_all(sys.stdin.buffer))))'";
inline const std::string kVerifyUnit =
    "chmod 644 vllm.service; systemd-analyze verify --man=no --recursive-errors=no ./vllm.service";

}  // namespace headcheck::test
