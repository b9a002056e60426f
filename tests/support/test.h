#pragma once

#include <QTest>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "engine/support/error.h"

namespace headcheck::test {

/// Runs the test classes named by file stem in the first argument, or all of them. The rest goes to Qt Test.
int runTests(int argc, char** argv);
bool registerTest(const char* file, std::function<std::unique_ptr<QObject>()> make);

/// A path in the checkout, which CTest names in HEADCHECK_SOURCE_DIR; without it, in the current folder.
std::filesystem::path sourcePath(const std::filesystem::path& relative);
/// A path in tests/data/.
std::filesystem::path dataPath(const std::filesystem::path& relative);

/// The message of the `Error` that `action` throws, or "" if it throws none.
template <typename Error = InputError>
std::string errorOf(const std::function<void()>& action) {
    try {
        action();
    } catch (const Error& error) {
        return error.what();
    }
    return "";
}

/// `part` if `text` holds it, or else all of `text`, for a failure to show.
inline std::string partOrWhole(std::string_view text, std::string_view part) {
    return std::string(text.find(part) != std::string_view::npos ? part : text);
}

}  // namespace headcheck::test

/// Follows the one test class of a *_test.cpp file.
#define HEADCHECK_TEST(Class)         \
    const bool k##Class##Registered = \
        ::headcheck::test::registerTest(__FILE__, [] { return std::make_unique<Class>(); });

#define VERIFY_CONTAINS(text, part) QCOMPARE(::headcheck::test::partOrWhole(text, part), std::string(part))

namespace QTest {
template <>
inline char* toString(const std::string& text) {
    return qstrdup(text.c_str());
}
}  // namespace QTest
