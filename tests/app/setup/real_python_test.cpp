#include <QProcess>
#include <algorithm>

#include "engine/support/text.h"
#include "tests/app/setup/generator.h"
#include "tests/app/setup/samples.h"
#include "tests/support/test.h"

using namespace headcheck;
using namespace headcheck::test;

namespace {

const Generator::Grammar kPython{
    {"num", {"n", "m"}},
    {"digits", {"2", "3", "7", "2048", "40_960", "0.5", "-4", "1e2", "0x10"}},
    {"op", {"+", "-", "*", "+", "*", "// 2 +", "/ 4 +", "% 3 -", "** 2 +", "// 3 *"}},
    {"sum",
     {"@digits@", "@num@", "@sum@ @op@ @sum@", "(@sum@) @op@ @digits@", "@sum@ @op@ @sum@ @op@ @sum@", "int(@sum@)",
      "float(@sum@)", "int(os.environ.get('U', '5'))", "@num@", "@digits@", "@rare@"}},
    {"rare",
     {"(1 << 3 + 1)", "2 ** 3 ** 2", "-2 ** 2", "-@num@", "max(@sum@, 1)", "(@sum@ if n > 2 else 1)", "(n or 4)",
      "(n\n + 1)", "(n > 1)"}},
    {"text",
     {"'a'", "s", "\"b\" 'c'", "@text@ + @text@", "f'{s}-{n}'", "str(@sum@)", "os.environ.get('V', 'unset')",
      "'%d' % 3", "f'{n:>4}'", "s.upper()", "'ab' * 2", "r'a\\n'"}},
    {"test", {"n > 2", "False", "os.path.exists('/')"}},
    {"change",
     {"@num@ = @sum@", "@num@=@sum@", "@num@: float = @sum@", "s = @text@", "kw['b'] = @sum@", "kw = dict(kw, c=@sum@)",
      "kw = {**kw, 'a': @sum@}", "os.environ['V'] = @text@", "os.environ.setdefault('V', 'default')", "@opaque@"}},
    {"opaque",
     {"@num@ += 1", "n, m = m, n", "n = m = 9", "kw.update(d=1)", "kw.pop('a', None)", "s += 'x'", "n = 1; m = 2",
      "del kw['z']; kw['z'] = 0", "n = m == 2"}},
    {"block", {"@change@", "@statement@", "@change@\n@change@"}},
    {"statement",
     {"@change@", "@change@", "@change@", "@change@", "if @test@:\n    @block@",
      "if @test@:\n    @block@\nelse:\n    @block@", "if @test@: @change@", "for @num@ in (1, 5):\n    @block@",
      "def other(n=1):\n    m = 77\n    s = 'local'", "def shared():\n    global n\n    n = 55\nshared()",
      "print(\n    n,\n    end = ''\n)", "'''\nn = 123\n'''", "# n = 321",
      "try:\n    @change@\nexcept KeyError:\n    m = 0"}},
    {"call", {"LLM(model='a/b', x=@sum@, y=@text@, **kw)", "LLM('a/b', x=@num@, y=s)"}},
    {"launch",
     {"llm = @call@", "def main():\n    llm = @call@\n@change@\nmain()", "def main(m):\n    @call@\nmain(6)",
      "if True:\n    @change@\n    @call@"}},
    {"script",
     {"import os\nn = @digits@\nm = 3\ns = 'start'\nkw = {'a': 1, 'z': 0}\n@statement@\n@statement@\n@launch@\n"}}};

/// Runs each script of a JSON list, and prints the list of what each gave to LLM(), or null if it raised.
constexpr const char* kRunner = R"(
import contextlib, io, json, os, sys
results = []
for script in json.load(sys.stdin):
    given = {}
    os.environ.pop("V", None)
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            exec(script, {"LLM": lambda model, **rest: given.update(rest, model=model)})
        results.append(json.loads(json.dumps(given, allow_nan=False)))
    except Exception:
        results.append(None)
print(json.dumps(results))
)";

}  // namespace

/// Seeded scripts, read by Headcheck and run by python3 with a stand-in for LLM().
class RealPythonTest : public QObject {
    Q_OBJECT

private slots:
    void readsAsPythonRuns() {
        const int count =
            qEnvironmentVariableIsSet("HEADCHECK_SCRIPTS") ? qEnvironmentVariableIntValue("HEADCHECK_SCRIPTS") : 1000;
        std::vector<std::string> scripts;
        for (int seed = 0; seed < count; ++seed) {
            scripts.push_back(Generator(kPython, seed).expand("@script@"));
        }
        QProcess python;
        python.start("python3", {"-c", kRunner});
        python.write(dumpJson(scripts).c_str());
        python.closeWriteChannel();
        QVERIFY(python.waitForFinished(120000));
        const Json results = parseJson(python.readAllStandardOutput().toStdString(), "python3");
        int values = 0;
        int exact = 0;
        for (int seed = 0; seed < count; ++seed) {
            const Json& real = results[seed];
            if (real.is_null()) {
                continue;
            }
            const Setup setup = readText(scripts[seed]);
            const bool incomplete = std::ranges::count(setup.problems, "not-evaluated", &Problem::id) > 0;
            Json read = Json::object();
            for (const Argument& word : setup.words) {
                read[word.text] = word.value;
            }
            read.erase("");
            const std::string shown = scripts[seed] + "python3: " + dumpJson(real) + "\nread: " + dumpJson(read);
            for (const auto& [key, value] : read.items()) {
                QVERIFY2(incomplete || real.contains(key) || containsText(dumpJson(value), "<unset:"), shown.c_str());
            }
            for (const auto& [key, value] : real.items()) {
                const Json ours = read.value(key, Json());
                QVERIFY2(ours == value || containsText(dumpJson(ours), "<unset:") ||
                             (incomplete && key != "x" && key != "y"),
                         shown.c_str());
                ++values;
                exact += ours == value ? 1 : 0;
            }
        }
        qInfo("%d values reached LLM(), and %d were read exactly", values, exact);
        QVERIFY(values > 2 * count);
        QVERIFY(exact > values * 6 / 10);
    }
};
HEADCHECK_TEST(RealPythonTest)
#include "real_python_test.moc"
