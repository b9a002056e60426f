#pragma once

#include <stop_token>

#include "ui/window/live/run_bar.h"
#include "ui/window/live/run_board.h"
#include "ui/window/pages/page_view.h"

namespace headcheck::ui {

/// Runs the set-up in Headcheck's own engine.
class LivePage : public PageView {
public:
    LivePage(Session& session, EngineLink& engine);
    ~LivePage() override;

    void run(std::optional<SweepAxis> sweep = {});

protected:
    void showCheck(const Check& check) override;
    void changeEvent(QEvent* event) override;

private:
    Card* makeFailureCard();
    Card* makeWelcome();
    void showRuns();
    void showFailure(const std::optional<RunError>& error);
    void adoptHostGpus();
    void copyEngine();

    EngineLink& engine_;
    RunBar* bar_;
    RunBoard* board_;
    Canvas* bound_;
    Canvas* failureText_;
    QPushButton* slice_;
    QPushButton* copy_;
    Card* failure_;
    QLabel* welcomeText_;
    Card* welcome_;
    QScrollArea* scroll_;
    std::optional<SweepAxis> lastSweep_;
    std::stop_source stopCopy_;
    LatestJob copying_;
};

}  // namespace headcheck::ui
