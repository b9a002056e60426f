#pragma once

#include <QTimer>
#include <stop_token>

#include "ui/kit/grid_view.h"
#include "ui/kit/widgets.h"
#include "ui/window/live/phase_choice.h"
#include "ui/window/live/python_field.h"
#include "ui/window/session.h"

namespace headcheck::ui {

/// Times the attention kernels of the vLLM that is installed on the engine's machine, and ours beside them.
class KernelCard : public Card {
public:
    explicit KernelCard(Session& session);
    ~KernelCard() override;

protected:
    void showEvent(QShowEvent* event) override;

private:
    struct Rows;

    void toggle();
    void finish(const KernelTimes& times);
    void refresh();

    Session& session_;
    PhaseChoice* phase_;
    PythonField* python_;
    QPushButton* button_;
    GridView* grid_;
    QLabel* remark_;
    /// The timing that is under way.
    KernelRecord present_;
    /// Why the last one gave no figures, or not all.
    QString problem_;
    std::shared_ptr<Rows> rows_;
    QTimer watch_;
    std::stop_source stop_;
    LatestJob job_;
};

}  // namespace headcheck::ui
