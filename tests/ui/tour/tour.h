#pragma once

#include <QSize>
#include <QString>

namespace headcheck::ui {

/// Runs the 31B and its drafter on this machine's GPU, from the live page, and saves the work.
void recordGpuRun(const QString& workFile);
/// Every page in both themes, and the report. The live page shows the runs in `workFile`.
void takeScreenshots(const QString& folder, const QString& workFile, const QSize& size);

/// Prints a line once the first verdict is painted.
void paintOnce();
void benchmarkWindow();

}  // namespace headcheck::ui
