#pragma once

#include <QObject>

#include "kernels/device.h"

namespace headcheck {

/// The engine against figures from transformers, from a PyTorch drafter and from each weight format's own library, all
/// made by tools/fixtures.
class ParityCases : public QObject {
    Q_OBJECT

protected:
    explicit ParityCases(kernels::DeviceKind kind) : kind_(kind) {}

private slots:
    void initTestCase();
    void logProbabilitiesMatchTransformers_data();
    void logProbabilitiesMatchTransformers();
    void aWindowThatIsOffByOneIsNoticed();
    void draftLogitsMatchPyTorch_data();
    void draftLogitsMatchPyTorch();
    void assistantLogitsMatchTransformers_data();
    void assistantLogitsMatchTransformers();
    void weightsMatchTheirLibrary_data();
    void weightsMatchTheirLibrary();
    void theDemoWritesWordsAndItsDraftsAreAccepted();

private:
    kernels::DeviceKind kind_;
};

}  // namespace headcheck
