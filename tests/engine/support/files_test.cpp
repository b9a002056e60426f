#include "engine/support/files.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <QTemporaryDir>
#include <csignal>

#include "tests/support/test.h"

namespace headcheck {

class FilesTest : public QObject {
    Q_OBJECT

    QTemporaryDir folder_;
    std::filesystem::path path(const char* name) const { return folder_.filePath(name).toStdString(); }

private slots:
    void namesAMissingFile() {
        VERIFY_CONTAINS(test::errorOf([&] { readFile(path("absent")); }), "absent: No such file or directory");
    }

    void refusesAnEndlessStream() {
        VERIFY_CONTAINS(test::errorOf([] { readFile("/dev/zero", 1 << 20); }), "larger than the limit of 1 MB");
    }

    void writesThroughALinkAndKeepsPermissions() {
        writeFileAtomically(path("real"), "old");
        std::filesystem::permissions(path("real"), std::filesystem::perms::owner_all);
        std::filesystem::create_symlink(path("real"), path("link"));
        writeFileAtomically(path("link"), "new");
        QCOMPARE(readFile(path("real")), "new");
        QVERIFY(std::filesystem::is_symlink(path("link")));
        QVERIFY(std::filesystem::status(path("real")).permissions() == std::filesystem::perms::owner_all);
    }

    void aFailedWriteLeavesTheOldFileAlone() {
        std::filesystem::create_directory(path("full"));
        writeFileAtomically(path("full/kept"), "old");
        rlimit before{};
        getrlimit(RLIMIT_FSIZE, &before);
        const rlimit small{100, before.rlim_max};
        std::signal(SIGXFSZ, SIG_IGN);
        setrlimit(RLIMIT_FSIZE, &small);
        const std::string error = test::errorOf([&] { writeFileAtomically(path("full/kept"), std::string(999, 'x')); });
        setrlimit(RLIMIT_FSIZE, &before);
        VERIFY_CONTAINS(error, "kept: File too large");
        QCOMPARE(readFile(path("full/kept")), "old");
        QCOMPARE(std::distance(std::filesystem::directory_iterator(path("full")), {}), 1);
    }

    void aKillInMidWriteLeavesTheOldFileAlone() {
        writeFileAtomically(path("killed"), "old");
        const pid_t child = fork();
        if (child == 0) {
            const rlimit small{100, 100};
            std::signal(SIGXFSZ, [](int) { raise(SIGKILL); });
            setrlimit(RLIMIT_FSIZE, &small);
            writeFileAtomically(path("killed"), std::string(999, 'x'));
            _exit(0);
        }
        int status = 0;
        waitpid(child, &status, 0);
        QCOMPARE(WTERMSIG(status), SIGKILL);
        QCOMPARE(readFile(path("killed")), "old");
    }
};
HEADCHECK_TEST(FilesTest)

}  // namespace headcheck

#include "files_test.moc"
