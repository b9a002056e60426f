#include "ui/window/confirm_dialog.h"

#include <algorithm>

#include "ui/content/comparison.h"
#include "ui/content/verdict_content.h"
#include "ui/content/wording.h"
#include "ui/kit/saving.h"

namespace headcheck::ui {
namespace {

// The check, with a note that says whose verdict it is, for the window and its reports.
Check confirmedCheck(const Confirmation& answer) {
    Check check = answer.check;
    check.verdict.add({.id = "confirmed",
                       .severity = Severity::Note,
                       .stage = Stage::Arguments,
                       .title = std::string(answer.agrees() ? "Confirmed" : "Overruled") + " by the installed vLLM " +
                                answer.installed.vllm,
                       .explanation = answer.agrees() ? "It was asked on pretended GPUs, without weights."
                                                      : joined(answer.differences, " ").toStdString()});
    return check;
}

}  // namespace

ConfirmDialog::ConfirmDialog(Session& session, QWidget* parent)
    : QDialog(parent),
      session_(session),
      host_(new HostCombo),
      python_(new PythonField),
      ask_(makeButton("Ask vLLM", ButtonLook::Primary)),
      save_(makeButton("Save as a test case…")),
      progress_(new QProgressBar),
      note_(new Canvas("Answer of the installed vLLM")),
      grid_(new GridView("Both answers")) {
    setWindowTitle("Confirm with the installed vLLM");
    setAttribute(Qt::WA_DeleteOnClose);
    resize(720, 200);
    host_->setHost(session.host());
    host_->setFixedWidth(170);
    python_->setHost(session.host());
    progress_->setRange(0, 0);
    progress_->setTextVisible(false);
    QPushButton* close = makeButton("Close");
    ask_->setDefault(true);

    QHBoxLayout* where = makeRow(nullptr, 8, {0, 0, kScrollBarWidth, 0});
    where->addWidget(host_);
    where->addWidget(python_, 1);
    where->addWidget(ask_);
    auto* results = new QWidget;
    QVBoxLayout* answer = makeColumn(results, 10);
    answer->addWidget(note_);
    answer->addWidget(progress_);
    answer->addWidget(grid_);
    answer->addStretch();
    QHBoxLayout* buttons = makeRow(nullptr, 8, {0, 0, kScrollBarWidth, 0});
    buttons->addStretch();
    buttons->addWidget(save_);
    buttons->addWidget(close);
    QVBoxLayout* column = makeColumn(this, 12, {18, 16, 18 - kScrollBarWidth, 16});
    column->addLayout(where);

    column->addWidget(makeScrolling(results), 1);
    column->addLayout(buttons);
    showNote(Tone::Accent, "A nightly or patched build may differ from every recorded release",
             "This builds vLLM's config and model in your own environment, on pretended GPUs. It loads no weights and "
             "starts no server. Where its answer differs from Headcheck's, it wins.");

    connect(ask_, &QPushButton::clicked, this, &ConfirmDialog::ask);
    connect(host_, &HostCombo::hostChosen, python_, &PythonField::setHost);
    connect(close, &QPushButton::clicked, this, &QDialog::reject);
    connect(save_, &QPushButton::clicked, this, [this] {
        askWhereToSave(this, "Save the test case", "case.jsonl", "Test case (*.jsonl)", [this](const QString& path) {
            writeBytes(path, QByteArray::fromStdString(asTestCase(*answer_)));
        });
    });
}

ConfirmDialog::~ConfirmDialog() {
    stop_.request_stop();
}

void ConfirmDialog::ask() {
    if (session_.check() == nullptr) {
        return;
    }

    const ProbeOptions options{
        .host = host_->host().toStdString(), .python = python_->python(), .stop = stop_.get_token()};
    showNote(Tone::Accent, "Asking vLLM…", "This can take a minute. Closing this dialog stops it.");
    ask_->setEnabled(false);
    progress_->show();
    const Checker& checker = session_.checker();
    job_.start([this, options, check = checker.check(), catalog = checker.usedCatalog(),
                local = checker.localCatalog()]() -> LatestJob::Delivery {
        try {
            const auto answer = std::make_shared<const Confirmation>(
                reconcile(check->setup, *catalog, askInstalledVllm(check->setup, *catalog, options)));
            return [this, answer] { showAnswer(answer); };
        } catch (const std::exception& error) {
            return
                [this, message = inWindowTerms(error.what())] { showNote(Tone::Bad, "vLLM gave no answer", message); };
        }
    });
}

void ConfirmDialog::showAnswer(const std::shared_ptr<const Confirmation>& answer) {
    answer_ = answer;
    const QString installed = "vLLM " + qtText(answer->installed.vllm);
    showNote(answer->agrees() ? Tone::Good : Tone::Warning,
             answer->agrees() ? "The installed " + installed + " agrees"
                              : "The installed " + installed + " differs, and the window now shows its verdict",
             joined(answer->differences, "\n"));
    grid_->setGrid(
        comparisonOf("Headcheck", traitsOf(answer->ours), "Installed " + installed, traitsOf(answer->check.verdict)));
    grid_->show();
    save_->setVisible(!answer->agrees());
    makeRoom();
    session_.overrule(std::make_shared<const Check>(confirmedCheck(*answer)));
}

void ConfirmDialog::showNote(Tone tone, const QString& title, const QString& text) {
    Note note;
    note.tone = tone;
    note.title = title;
    note.text = text;
    note_->setDrawing(note);
    ask_->setEnabled(true);
    progress_->hide();
    grid_->hide();
    save_->hide();
    makeRoom();
}

void ConfirmDialog::makeRoom() {
    constexpr int kAroundTheAnswer = 140;
    const int answer =
        note_->minimumHeight() + (grid_->isHidden() ? 0 : static_cast<int>(grid_->grid().height(note_->width())));
    if (isVisible()) {
        resize(size().expandedTo({0, std::min(answer + kAroundTheAnswer, 600)}));
    }
}

}  // namespace headcheck::ui
