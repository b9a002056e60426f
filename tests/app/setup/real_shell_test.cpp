#include <QProcess>
#include <QTemporaryDir>
#include <algorithm>
#include <filesystem>

#include "app/setup/readings.h"
#include "engine/support/files.h"
#include "engine/support/text.h"
#include "tests/app/setup/generator.h"
#include "tests/app/setup/samples.h"
#include "tests/support/test.h"

using namespace headcheck;
using namespace headcheck::test;

namespace {

const Generator::Grammar kShell{
    {"var", {"A", "B", "C"}},
    {"num", {"N", "M"}},
    {"array", {"L", "K"}},
    {"digits", {"2", "0", "1", "7", "40", "010", "-3"}},
    {"text", {"a", "ab", "Qwen/x-1.b", "off", "1", "''", "'a b'", "\"a*\"", "'{\"k\": 1}'", "a\\ b", "x,y"}},
    {"sum",
     {"@digits@", "@num@", "$@num@", "@sum@ @op@ @sum@", "(@sum@) @op@ @digits@", "@sum@ @op@ @sum@ @op@ @sum@"}},
    {"op", {"+", "-", "*", "+", "*", "/ 2 +", "% 3 +", "<", "==", ">=", "!=", "<< 1 +"}},
    {"expansion",
     {"$@var@",
      "${@var@}",
      "$@num@",
      "${@var@:-@text@}",
      "${@var@-d}",
      "${U:-@text@}",
      "${@var@:+@text@}",
      "${U:+u}",
      "${U:-$@var@}",
      "${@var@:=e}",
      "${@var@##*/}",
      "${@var@%b}",
      "${@var@%%[./]*}",
      "$((@sum@))",
      "${@array@[1]}",
      "${@array@[*]}",
      "$@array@",
      "${1:-one}",
      "${@var@:+--x \"$@var@\"}",
      "@rare@"}},
    {"rare",
     {"$U", "${#@var@}", "${@var@/a/z}", "${@var@^^}", "${@var@:1:2}", "$(echo q)", "$#", "$1", "${#@array@[@]}"}},
    {"value", {"@text@", "\"@expansion@\"", "@expansion@", "p@expansion@", "\"@expansion@ s\"", "@text@"}},
    {"word",
     {"@value@", "@value@", "\"${@array@[@]}\"", "${@array@[@]}", "\"p${@array@[@]}s\"", "\"$@\"", "\"$*\"",
      "${@array@[@]+\"${@array@[@]}\"}"}},
    {"pattern", {"a", "a*", "\"a*\"", "*b", "\"a \"*", "''", "[0-9]", "*[!0-9]*", "off", "\"$@var@\"", "$@var@"}},
    {"test",
     {"[ \"$@var@\" = @text@ ]",
      "[ \"$@var@\" != \"a*\" ]",
      "[[ $@var@ == @pattern@ ]]",
      "[[ \"$@var@\" != @pattern@ ]]",
      "[ -n \"$@var@\" ]",
      "[ -z \"${U:-}\" ]",
      "[ -n $@var@ ]",
      "[ $@num@ -gt @digits@ ]",
      "[ \"$@num@\" -eq @digits@ ]",
      "[[ $@num@ -le @digits@ ]]",
      "[[ -n $@var@ && $@num@ -ne 1 || $@var@ == a ]]",
      "[[ ! -z $@var@ ]]",
      "(( @sum@ ))",
      "! @test@",
      "true",
      "false",
      "test \"$@var@\"",
      "[ -d / ]",
      "[ -f /no/such/file ]",
      "[[ $@var@ =~ ^a ]]",
      "[ -n \"$U\" ]",
      "@test@ && @test@",
      "@test@ || @test@"}},
    {"change",
     {"@var@=@value@", "@var@=@value@", "@var@+=@value@", "@num@=$((@sum@))", "@array@=(@word@ @word@)",
      "@array@+=(@word@)", "@array@=()", "export @var@=@value@", "A=@value@ B=$A", "unset @var@", ": \"${U:=u}\"",
      "@var@=@value@ true", "f @word@", "g", "set -- @word@ @word@", "shift", "@opaque@"}},
    {"opaque",
     {"read -r @var@ <<< r", "printf -v @var@ %s p", "let @num@+=1", "((@num@++))", "@array@[1]=i", "eval \"@var@=e\"",
      "declare -i @num@=1+1", "IFS=,", "@var@=piped | cat", "mapfile -t @array@ <<< m", ": $((@num@ += 2))"}},
    {"block", {"@change@", "@statement@", "@statement@\n@statement@"}},
    {"statement",
     {"@change@", "@change@", "@change@", "@change@; @change@", "@test@ && @change@", "@test@ || @change@",
      "@test@ && { @change@; @change@; }", "if @test@; then\n  @block@\nfi",
      "if @test@; then @change@; else @change@; fi",
      "if @test@\nthen\n  @block@\nelif @test@; then\n  @block@\nelse\n  @block@\nfi",
      "case \"$@var@\" in\n  @pattern@|@pattern@)\n    @block@\n    ;;\n  @pattern@) @change@ ;;\n  *) @change@\nesac",
      "case ${U:-} in off|no) @change@ ;; esac", "(\n  @block@\n)", "for X in 1 2; do\n  @block@\ndone",
      "while [ \"${Z:-0}\" -lt 2 ]; do\n  Z=$((${Z:-0} + 1))\n  @change@\ndone",
      "if [ -f /no/such/file ]; then\n  @change@\n  exit 1\nfi", "[ -d / ] || { echo \"it's gone\"; exit 1; }",
      "cat > /dev/null <<EOF\n@var@=document\nEOF"}},
    {"script",
     {"A=@text@\nB=@text@\nC=@text@\nN=@digits@\nM=3\nL=(@text@ @text@)\nK=()\n"
      "f() {\n  local A=\"$1\"\n  B=$A\n  [ -n \"$A\" ] && return\n  C=f\n}\ng() { L+=(g); }\n"
      "@statement@\n@statement@\n@statement@\nvllm serve a/b --x @word@ @word@ \"$@var@\" $@num@\n"}}};

using WordList = std::vector<std::string>;

/// Whether the reading is the real one, as far as it claims to know: up to its first placeholder, and not at all
/// behind something that it says it has not evaluated.
bool agreesWith(const Setup& reading, const WordList& real) {
    const auto unevaluated = [](const Problem& problem) {
        return problem.id == "not-evaluated" || problem.id == "launch-not-reached";
    };
    for (std::size_t index = 0; index < reading.words.size(); ++index) {
        // What follows an array is joined to its last item, and which that is may not be known.
        const bool lastKnown = index + 1 < reading.words.size() &&
                               reading.words[index + 1].text.starts_with("<unset:") && index < real.size() &&
                               real[index].starts_with(reading.words[index].text);
        if (containsText(reading.words[index].text, "<unset:") || lastKnown) {
            return true;
        }
        if (index >= real.size() || reading.words[index].text != real[index]) {
            return std::ranges::any_of(reading.problems, unevaluated);
        }
    }
    return reading.words.size() == real.size() || std::ranges::any_of(reading.problems, unevaluated);
}

}  // namespace

/// Seeded scripts, read by Headcheck and run by bash with a stand-in for vllm that prints its arguments.
class RealShellTest : public QObject {
    Q_OBJECT

private slots:
    void readsAsBashRuns_data() {
        QTest::addColumn<bool>("inContainer");
        QTest::newRow("on a host") << false;
        QTest::newRow("in a container") << true;
    }

    void readsAsBashRuns() {
        QFETCH(bool, inContainer);
        const QTemporaryDir folder;
        const std::filesystem::path program = folder.filePath("vllm").toStdString();
        writeFileAtomically(program, "#!/bin/sh\nshift\nprintf '%s\\0' \"$@\" >&3\n");
        std::filesystem::permissions(program, std::filesystem::perms::owner_all);
        const int scripts =
            qEnvironmentVariableIsSet("HEADCHECK_SCRIPTS") ? qEnvironmentVariableIntValue("HEADCHECK_SCRIPTS") : 500;
        int started = 0;
        int exact = 0;
        for (int seed = 0; seed < scripts; ++seed) {
            const std::string script = Generator(kShell, 2 * seed + (inContainer ? 1 : 0)).expand("@script@");
            const WordList real = wordsFromBash(script, inContainer, folder.path());
            if (real.empty()) {
                continue;  // An error in its arithmetic has ended it.
            }
            ++started;
            const Setup setup =
                readText(inContainer ? "docker run --gpus all --entrypoint bash vllm/vllm-openai:v0.30.0 -c '" +
                                           replaceAll(script, "'", "'\\''") + "' -- first 'second one'"
                                     : "#!/bin/bash\n" + script);
            const Readings others = otherReadings(setup);
            const auto agrees = [&](const Setup& reading) { return agreesWith(reading, real); };
            std::string words;
            for (const Argument& word : setup.words) {
                words += "[" + word.text + "]";
            }
            QVERIFY2(agrees(setup) || !others.complete || std::ranges::any_of(others.setups, agrees),
                     (script + "bash: " + dumpJson(real) + "\nread: " + words).c_str());
            exact += std::ranges::equal(setup.words, real, {}, &Argument::text) ? 1 : 0;
        }
        qInfo("%d scripts started vllm, and %d were read exactly", started, exact);
        // Calling everything a guess would pass the comparison.
        QVERIFY(started > scripts * 8 / 10);
        QVERIFY(exact > started * 6 / 10);
    }

private:
    static WordList wordsFromBash(const std::string& script, bool withArguments, const QString& folder) {
        QProcess bash;
        bash.setWorkingDirectory(folder);
        bash.setEnvironment({"PATH=" + folder + ":/usr/bin:/bin"});
        bash.start("bash", QStringList{"-c", QString::fromStdString("exec 3>&1 >/dev/null\n" + script), "--"} +
                               (withArguments ? QStringList{"first", "second one"} : QStringList()));
        bash.closeWriteChannel();
        bash.waitForFinished();
        const std::string printed = bash.readAllStandardOutput().toStdString();
        const std::vector<std::string_view> words = splitAt(printed, '\0');
        return {words.begin(), words.end() - 1};
    }
};
HEADCHECK_TEST(RealShellTest)
#include "real_shell_test.moc"
