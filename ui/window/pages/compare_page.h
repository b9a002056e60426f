#pragma once

#include <map>

#include "ui/kit/grid_view.h"
#include "ui/kit/plot.h"
#include "ui/window/pages/page_view.h"

namespace headcheck::ui {

/// Two set-ups, or two runs, side by side.
class ComparePage : public PageView {
public:
    explicit ComparePage(Session& session);

protected:
    void showCheck(const Check& check) override;

private:
    /// A set-up on offer: a text, and a fix's changes to it.
    struct Side {
        Input input;
        std::vector<Change> changes;
    };

    QPushButton* makeMoreButton();
    void keep(const QString& name, Input input);
    void takeRunsOf(const SavedWork& work, const std::string& name);
    void adopt(const Combo& side);
    void compareSetups(const Check& check);
    void compareRuns();
    void offer(const QList<Combo::Entry>& entries, const QString& left, const QString& right);
    void showGrid(const Grid& grid);

    Combo* subject_;
    Combo* left_;
    Combo* right_;
    QPushButton* keep_;
    QPushButton* more_;
    QLabel* remark_;
    GridView* grid_;
    Plot* plot_;
    /// What the user picked; until then the page picks what is most telling.
    QString pickedLeft_;
    QString pickedRight_;
    std::map<QString, Side> sides_;
    LatestJob job_;
};

}  // namespace headcheck::ui
