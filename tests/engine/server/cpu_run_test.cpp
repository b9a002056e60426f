#include "tests/engine/server/run_checks.h"

namespace headcheck {

class CpuRunTest : public RunChecks {
    Q_OBJECT

public:
    CpuRunTest() : RunChecks("cpu", 1e-3) {}
};
HEADCHECK_TEST(CpuRunTest)

}  // namespace headcheck

#include "cpu_run_test.moc"
