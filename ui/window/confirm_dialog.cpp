#include "ui/window/confirm_dialog.h"

#include <QSettings>

#include "ui/content/comparison.h"
#include "ui/content/verdict_content.h"
#include "ui/content/wording.h"
#include "ui/kit/saving.h"
#include "ui/window/settings.h"

namespace headcheck::ui {

ConfirmDialog::ConfirmDialog(Session& session, const QString& host, QWidget* parent)
    : QDialog(parent),
      session_(session),
      host_(new HostCombo),
      python_(new QLineEdit(QSettings().value(settings::kPython).toString())),
      ask_(makeButton("Ask vLLM", ButtonLook::Primary)),
      save_(makeButton("Save as a test case…")),
      progress_(new QProgressBar),
      note_(new Canvas("Answer of the installed vLLM")),
      grid_(new GridView("Both answers")) {
    setWindowTitle("Confirm with the installed vLLM");
    setAttribute(Qt::WA_DeleteOnClose);
    resize(680, 420);
    host_->setHost(host);
    host_->setFixedWidth(170);
    python_->setAccessibleName("Python");
    python_->setFont(textFont(12));
    python_->setPlaceholderText("Python that has vLLM (empty: the one on PATH)");
    progress_->setRange(0, 0);
    progress_->setTextVisible(false);
    QPushButton* close = makeButton("Close");
    ask_->setDefault(true);

    QHBoxLayout* where = makeRow(nullptr, 8);
    where->addWidget(host_);
    where->addWidget(python_, 1);
    where->addWidget(ask_);
    auto* results = new QWidget;
    QVBoxLayout* answer = makeColumn(results, 10);
    answer->addWidget(note_);
    answer->addWidget(grid_);
    answer->addStretch();
    QHBoxLayout* buttons = makeRow(nullptr, 8);
    buttons->addStretch();
    buttons->addWidget(save_);
    buttons->addWidget(close);
    QVBoxLayout* column = makeColumn(this, 12, {18, 16, 18, 16});
    column->addLayout(where);
    column->addWidget(progress_);
    column->addWidget(makeScrolling(results), 1);
    column->addLayout(buttons);
    showNote(Tone::Accent, "A nightly or patched build may differ from every recorded release",
             "This builds vLLM's config and model in your own environment, on pretended GPUs. It loads no weights and "
             "starts no server. Where its answer differs from Headcheck's, it wins.");

    connect(ask_, &QPushButton::clicked, this, &ConfirmDialog::ask);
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
    QSettings().setValue(settings::kPython, python_->text().trimmed());
    const ProbeOptions options{.host = host_->host().toStdString(),
                               .python = python_->text().trimmed().toStdString(),
                               .stop = stop_.get_token()};
    showNote(Tone::Accent, "Asking vLLM…", "This can take a minute.");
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
            return [this, message = QString(error.what()).replace("with --python", "in the field above")] {
                showNote(Tone::Bad, "vLLM gave no answer", message);
            };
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
    session_.overrule(std::shared_ptr<const Check>(answer, &answer->check));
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
}

}  // namespace headcheck::ui
