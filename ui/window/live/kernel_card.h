#pragma once

#include <QTimer>
#include <stop_token>

#include "app/confirm/kernel_timing.h"
#include "ui/kit/grid_view.h"
#include "ui/kit/widgets.h"
#include "ui/window/live/engine_link.h"
#include "ui/window/session.h"

namespace headcheck::ui {

/// Times the attention kernels of the vLLM that is installed on the engine's machine.
class KernelCard : public Card {
public:
    KernelCard(Session& session, const EngineLink& engine);
    ~KernelCard() override;

private:
    struct Rows;

    void toggle();
    void showRows(const std::vector<KernelTime>& rows);
    void finish(const KernelTimes& times);

    Session& session_;
    const EngineLink& engine_;
    QPushButton* button_;
    QLabel* remark_;
    GridView* grid_;
    std::shared_ptr<Rows> rows_;
    QTimer watch_;
    std::stop_source stop_;
    LatestJob job_;
};

}  // namespace headcheck::ui
