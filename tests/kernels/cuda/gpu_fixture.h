#pragma once

#include "tests/kernels/rig/rig.h"
#include "tests/support/test.h"

namespace headcheck::kernels {

/// The base of tests that need a GPU.
class GpuFixture : public QObject {
    Q_OBJECT

protected:
    static constexpr DeviceLimits kAmpere{.capability = 86, .sharedMemoryBytes = 99 << 10};
    std::unique_ptr<Device> gpu_;

private slots:
    void initTestCase() {
        if (const GpuSurvey survey = surveyGpus(); survey.gpus.empty()) {
            QSKIP(survey.problem.c_str());
        }
        gpu_ = openDevice(DeviceKind::Cuda);
    }

    void init() { gpu_->limit({}); }
    void cleanupTestCase() { gpu_.reset(); }
};

}  // namespace headcheck::kernels

/// `what` is a QString that names the case.
#define VERIFY_MATCHES_CPU(scenario, tolerance, what)                                              \
    do {                                                                                           \
        const std::string difference = differenceFromCpu(*gpu_, scenario, tolerance);              \
        QVERIFY2(difference.empty(), qPrintable(QString("%1: %2").arg(what, difference.c_str()))); \
    } while (false)
