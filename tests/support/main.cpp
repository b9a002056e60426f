#include <QCoreApplication>

#include "tests/support/test.h"

// Linked only into test programs that have no main of their own.
int main(int argc, char** argv) {
    const QCoreApplication application(argc, argv);
    return headcheck::test::runTests(argc, argv);
}
