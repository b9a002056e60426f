#include "tests/engine/parity/parity_cases.h"
#include "tests/support/test.h"

namespace headcheck {

class CudaParityTest : public ParityCases {
    Q_OBJECT

public:
    CudaParityTest() : ParityCases(kernels::DeviceKind::Cuda) {}
};

HEADCHECK_TEST(CudaParityTest)

}  // namespace headcheck

#include "cuda_parity_test.moc"
