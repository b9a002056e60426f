#pragma once

#include "ui/kit/plot_data.h"

class QCustomPlot;
class QPainter;

namespace headcheck::ui {

// What is painted over QCustomPlot's axes and lines.

/// The y axis's name and the series', in the strip above the plot.
void paintLegend(QPainter& painter, const QCustomPlot& plot, const PlotData& data);
void paintGuides(QPainter& painter, const QCustomPlot& plot, const PlotData& data);
/// A line at `key`, and a box with the values there.
void paintValues(QPainter& painter, const QCustomPlot& plot, const PlotData& data, double key);

}  // namespace headcheck::ui
