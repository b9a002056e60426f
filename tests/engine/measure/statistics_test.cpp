#include "engine/measure/statistics.h"

#include <numeric>

#include "tests/support/test.h"

namespace headcheck {

class StatisticsTest : public QObject {
    Q_OBJECT

private slots:
    /// The ranks are those of the binomial distribution's tables.
    void boundsTheMedianByRank() {
        for (const auto& [count, low, high] : {std::tuple{6, 1, 6}, {12, 3, 10}, {24, 7, 18}, {100, 40, 61}}) {
            std::vector<double> values(count);
            std::iota(values.rbegin(), values.rend(), 1);
            QCOMPARE(medianIntervalOf(values).value().low, low);
            QCOMPARE(medianIntervalOf(values).value().high, high);
        }
        QVERIFY(!medianIntervalOf({1, 2, 3, 4, 5}));
    }
};
HEADCHECK_TEST(StatisticsTest)

}  // namespace headcheck

#include "statistics_test.moc"
