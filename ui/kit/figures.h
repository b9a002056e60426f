#pragma once

#include <vector>

#include "ui/kit/drawing.h"
#include "ui/kit/paint.h"

namespace headcheck::ui {

/// One sentence on a coloured ground, over the stages of a start-up.
struct Banner : Drawing {
    struct Stop {
        QString name;
        QString state;
        Tone tone = Tone::Neutral;
        Mark mark = Mark::None;
        bool reached = true;
    };

    Tone tone = Tone::Neutral;
    Mark mark = Mark::None;
    QString sentence;
    /// Stands in the place of the stops where there are none.
    QString detail;
    std::vector<Stop> stops;
    /// Kept free at the right of the stops, for a button.
    double reserved = 0;

    double height(double width) const override;
    void paint(QPainter& painter, const QRectF& box, const Theme& colours) const override;
    QString description() const override;
};

/// One bar for each layer, in groups.
struct LayerStrip : Drawing {
    struct Layer {
        Tone tone = Tone::Neutral;
        bool tall = false;
        QString hint;
    };
    struct Group {
        QString title;
        QString detail;
        std::vector<Layer> layers;
    };

    std::vector<Group> groups;

    double height(double width) const override;
    void paint(QPainter& painter, const QRectF& box, const Theme& colours) const override;
    QString description() const override;
    QString hint(const QPointF& point, const QRectF& box) const override;
};

/// Parts of a whole as one bar, with a legend.
struct StackedBar : Drawing {
    struct Part {
        QString name;
        double size = 0;
        QString figure;
        std::size_t colour = 0;
    };

    std::vector<Part> parts;
    /// The bar's length, unless the parts are longer.
    double whole = 0;
    QString wholeLabel;
    /// A line across the bar, where it has a label.
    double limit = 0;
    QString limitLabel;

    double height(double width) const override;
    void paint(QPainter& painter, const QRectF& box, const Theme& colours) const override;
    QString description() const override;
};

/// A row of headline figures.
struct Tiles : Drawing {
    struct Tile {
        QString title;
        QString figure;
        QString unit;
        QString detail;
        /// A meter beside the title, from 0 to 1; none if negative.
        double share = -1;
        Tone tone = Tone::Neutral;
    };

    std::vector<Tile> tiles;

    double height(double width) const override;
    void paint(QPainter& painter, const QRectF& box, const Theme& colours) const override;
    QString description() const override;
};

}  // namespace headcheck::ui
