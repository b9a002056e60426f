#include "ui/window/verdict_view.h"

#include "ui/content/verdict_content.h"

namespace headcheck::ui {

VerdictView::VerdictView(const Session& session)
    : Canvas("Verdict"), session_(session), confirm_(makeButton("Confirm…")) {
    confirm_->setToolTip("Ask the vLLM that is installed, here or on a host, without loading weights");
    makeRow(this, 0, {0, 0, 12, 9})->addWidget(confirm_, 0, Qt::AlignRight | Qt::AlignBottom);
    confirm_->hide();
    Banner waiting;
    waiting.mark = Mark::More;
    waiting.sentence = "Checking…";
    setDrawing(waiting);
    connect(&session.checker(), &Checker::checked, this, &VerdictView::showVerdict);
}

void VerdictView::showVerdict() {
    const Check* check = session_.check();
    Banner banner;
    if (check != nullptr) {
        banner = bannerOf(check->verdict);
        banner.reserved = confirm_->sizeHint().width() + 6;
    } else if (session_.blank()) {
        banner.tone = Tone::Accent;
        banner.mark = Mark::Note;
        banner.sentence = "Will vLLM start with your set-up?";
        banner.detail = "Paste it anywhere in this window, or drop a file or a model's folder here.";
    } else {
        banner.tone = Tone::Warning;
        banner.mark = Mark::Question;
        banner.sentence = "This set-up cannot be judged yet.";
        banner.detail = session_.checker().problem();
    }
    confirm_->setVisible(check != nullptr);
    setDrawing(std::move(banner));
}

}  // namespace headcheck::ui
