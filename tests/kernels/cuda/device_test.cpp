#include "tests/kernels/cuda/gpu_fixture.h"

namespace headcheck::kernels {

class GpuDeviceTest : public GpuFixture {
    Q_OBJECT

private slots:
    void outlivesRunningOutOfMemory() {
        QVERIFY_THROWS_EXCEPTION(OutOfMemory, gpu_->allocate(gpu_->hardware().memoryBytes - gpu_->allocatedBytes()));
        Rig rig(*gpu_);
        QCOMPARE(gpu_->readFloats(rig.random(DataType::F32, 1, 2, 3, 3)), (std::vector<float>{3, 3}));
    }

    void outlivesAFailedCapture() {
        QVERIFY_THROWS_EXCEPTION(std::invalid_argument, gpu_->capture([&] { gpu_->run(Fill{}); }));
        Rig rig(*gpu_);
        QCOMPARE(gpu_->readFloats(rig.random(DataType::F32, 1, 1, 3, 3)), std::vector<float>{3});
    }

    void graphKeepsItsScratchAndItsTimers() {
        Rig rig(*gpu_);
        const Tensor token = rig.output(DataType::I32, 1, 1);
        const Sample sample{.logits = rig.floats({0, 2, 1}), .tokens = token};
        const size_t before = gpu_->allocatedBytes();
        const auto stopwatch = gpu_->stopwatch();
        Graph graph = gpu_->capture([&] {
            stopwatch->start();
            gpu_->run(sample);
            stopwatch->stop();
        });
        gpu_->releaseScratch();
        QVERIFY(gpu_->allocatedBytes() > before);
        graph();
        QVERIFY(stopwatch->milliseconds() > 0);
        QCOMPARE(gpu_->readInts(token), std::vector{1});
        graph = {};
        QCOMPARE(gpu_->allocatedBytes(), before);
    }

    void ncclRunsWithOneRank() {
        const std::array ranks{gpu_.get()};
        std::unique_ptr<Collectives> collectives;
        try {
            collectives = openCollectives(ranks);
        } catch (const DeviceUnavailable& missing) {
            QSKIP(missing.what());
        }
        Rig rig(*gpu_);
        const std::array part{rig.floats({1, 2, 3})};
        const std::array whole{rig.output(DataType::F32, 1, 3)};
        gpu_->capture([&] {
            collectives->allReduce(part);
            collectives->allGather(part, whole);
        })();
        QCOMPARE(gpu_->readFloats(whole[0]), (std::vector<float>{1, 2, 3}));
    }
};
HEADCHECK_TEST(GpuDeviceTest)

}  // namespace headcheck::kernels

#include "device_test.moc"
