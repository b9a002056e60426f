#include "tests/engine/parity/parity_cases.h"
#include "tests/support/test.h"

namespace headcheck {

class CpuParityTest : public ParityCases {
    Q_OBJECT

public:
    CpuParityTest() : ParityCases(kernels::DeviceKind::Cpu) {}
};

HEADCHECK_TEST(CpuParityTest)

}  // namespace headcheck

#include "cpu_parity_test.moc"
