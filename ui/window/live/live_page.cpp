#include "ui/window/live/live_page.h"

#include <QEvent>
#include <QScrollBar>
#include <algorithm>

#include "app/remote/remote_engine.h"
#include "engine/support/error.h"
#include "ui/content/run_content.h"
#include "ui/content/wording.h"
#include "ui/window/live/kernel_card.h"

namespace headcheck::ui {

LivePage::LivePage(Session& session, EngineLink& engine)
    : PageView(session),
      engine_(engine),
      bar_(new RunBar(engine)),
      board_(new RunBoard),
      bound_(new Canvas("Bounds of the set-up's GPU")),
      failureText_(new Canvas("Why the run ended")),
      slice_(makeButton("Time a part of it")),
      copy_(makeButton("Copy the engine there")),
      failure_(makeFailureCard()),
      welcomeText_(makeParagraph({}, TextLook::Muted)),
      welcome_(makeWelcome()) {
    auto* content = new QWidget;
    QVBoxLayout* cards = makeColumn(content, 10);
    cards->addWidget(welcome_, 1);
    cards->addWidget(board_, 1);
    cards->addWidget(bound_);
    cards->addWidget(new KernelCard(session, engine));
    QVBoxLayout* column = makeColumn(this, 10);
    column->addWidget(bar_);
    column->addWidget(failure_);
    column->addWidget(scroll_ = makeScrolling(content), 1);
    failure_->hide();

    connect(bar_, &RunBar::runAsked, this, [this] { run(); });
    connect(bar_, &RunBar::sweepAsked, this, &LivePage::run);
    connect(&session, &Session::extrasChanged, this, &LivePage::refresh);
    connect(&session, &Session::opened, failure_, &QWidget::hide);
    connect(&engine, &EngineLink::advanced, this, &LivePage::showRuns);
    connect(&engine, &EngineLink::unreachable, this, &LivePage::showFailure);
    connect(&engine, &EngineLink::unreachable, this, &LivePage::refresh);
    connect(&engine, &EngineLink::greeted, this, [this] {
        failure_->hide();
        adoptHostGpus();
        refresh();
    });
    connect(&engine, &EngineLink::ended, this, [this] {
        showFailure(engine_.run().error);
        if (engine_.run().measured()) {
            this->session().addRun(engine_.run());
        }
        showRuns();
    });
    engine.connectTo({});
}

LivePage::~LivePage() {
    stopCopy_.request_stop();
}

Card* LivePage::makeFailureCard() {
    auto* card = new Card;
    QPushButton* again = makeButton("Run again");
    QHBoxLayout* row = makeRow(nullptr, 8);
    row->addWidget(failureText_, 1);
    for (QPushButton* button : {slice_, copy_, again}) {
        row->addWidget(button);
    }
    card->body()->setContentsMargins(14, 8, 12, 8);
    card->body()->addLayout(row);
    connect(again, &QPushButton::clicked, this, [this] { run(lastSweep_); });
    connect(copy_, &QPushButton::clicked, this, &LivePage::copyEngine);
    connect(slice_, &QPushButton::clicked, this, [this] {
        bar_->chooseSlice();
        run(lastSweep_);
    });
    return card;
}

Card* LivePage::makeWelcome() {
    auto* card = new Card;
    QLabel* title = makeLabel("What does this model cost here, and is the result right?");
    title->setFont(textFont(16, QFont::DemiBold));
    welcomeText_->setAlignment(Qt::AlignHCenter);
    welcomeText_->setFixedWidth(600);
    QPushButton* own = makeButton("Run this set-up", ButtonLook::Primary);
    QPushButton* demo = makeButton("Run the demo model");
    demo->setToolTip("A small Gemma-4 with a trained DFlash drafter: real text and real acceptance on any machine");
    QHBoxLayout* text = makeRow(nullptr, 0);
    text->addWidget(welcomeText_);
    QHBoxLayout* buttons = makeRow(nullptr, 8, {0, 6, 0, 0});
    buttons->addStretch();
    buttons->addWidget(own);
    buttons->addWidget(demo);
    buttons->addStretch();
    card->body()->addStretch();
    card->body()->addWidget(title, 0, Qt::AlignHCenter);
    card->body()->addLayout(text);
    card->body()->addLayout(buttons);
    card->body()->addStretch();
    connect(own, &QPushButton::clicked, this, [this] { run(); });
    connect(demo, &QPushButton::clicked, this, [this] {
        bar_->chooseDemo();
        run();
    });
    return card;
}

void LivePage::run(std::optional<SweepAxis> sweep) {
    const Check* check = session().check();
    if (check == nullptr || engine_.running()) {
        return;
    }
    lastSweep_ = sweep;
    try {
        RunRequest request = bar_->request(check->deployment);
        if (sweep) {
            request.task = Task::Sweep;
            request.sweepAxis = *sweep;
        }
        failure_->hide();
        scroll_->verticalScrollBar()->setValue(0);
        engine_.start(request, bar_->modelName(check->deployment));
    } catch (const InputError& error) {
        showFailure(
            RunError{ErrorKind::BadRequest, error.what(), "Name a model that is known, or run the demo model."});
    }
}

void LivePage::showCheck(const Check& check) {
    const std::vector<DeviceDescription> devices = engine_.hello().value_or(Hello{}).devices;
    const bool here = std::ranges::find(devices, check.deployment.gpu.name, &DeviceDescription::name) != devices.end();
    const Tiles bound = boundTilesOf(check.deployment,
                                     static_cast<int>(std::clamp<std::int64_t>(check.deployment.maxModelLen, 1, 4096)));
    bound_->setDrawing(bound);
    bound_->setVisible(!here && !bound.tiles.empty());
    QString text =
        "Headcheck's own engine runs prefill, decode and DFlash steps, even where vLLM refuses.\n"
        "Without the weights, it makes synthetic ones of the true shapes.";
    if (engine_.hello() && !engine_.hello()->cudaProblem.empty()) {
        text += "\nIt finds no GPU, so it uses the CPU, and times one layer of each kind of a large model.";
        welcomeText_->setToolTip(plainToolTip(qtText(engine_.hello()->cudaProblem)));
    }
    welcomeText_->setText(text);
    showRuns();
}

void LivePage::changeEvent(QEvent* event) {
    if (event->type() == QEvent::StyleChange) {
        refresh();
    }
}

void LivePage::showRuns() {
    const RunRecord* present = engine_.running() ? &engine_.run() : nullptr;
    const RunRecord* run = present != nullptr && !present->sweepAxis ? present : session().lastRun(false);
    const RunRecord* sweep = present != nullptr && present->sweepAxis ? present : session().lastRun(true);
    const RunRecord* newest = session().runs().empty() ? nullptr : &session().runs().back();
    const QString place = engine_.host().isEmpty() ? "this machine" : engine_.host();
    bar_->showState(newest != nullptr
                        ? "Run of " + titleOf(*newest).section(" · ", 0, 0) + " · " + provenanceOf(*newest)
                        : "Headcheck's engine, not vLLM · on " + place);
    welcome_->setVisible(run == nullptr && sweep == nullptr);
    board_->setVisible(run != nullptr || sweep != nullptr);
    if (isVisible()) {
        board_->showRuns(run, sweep);
    }
}

void LivePage::showFailure(const std::optional<RunError>& error) {
    failure_->setVisible(error.has_value());
    if (error) {
        failureText_->setDrawing(noteOf(*error));
        slice_->setVisible(error->canSlice);
        copy_->setVisible(error->kind == ErrorKind::EngineMissing && !engine_.host().isEmpty());
    }
}

void LivePage::adoptHostGpus() {
    std::vector<DeviceDescription> gpus = engine_.hello()->devices;
    std::erase_if(gpus, [](const DeviceDescription& device) { return device.computeCapability == 0; });
    if (!engine_.host().isEmpty() && !gpus.empty()) {
        emit session().said(QString("The set-up now has the GPUs of %1.").arg(engine_.host()));
        session().apply({Change::setGpu(gpus.front().name), Change::setGpuCount(static_cast<int>(gpus.size()))},
                        "taking the host's GPUs");
    }
}

void LivePage::copyEngine() {
    Note note;
    note.tone = Tone::Accent;
    note.title = "Copying the engine to " + engine_.host() + "…";
    failureText_->setDrawing(note);
    copy_->hide();
    copying_.start([this, host = engine_.host(), stop = stopCopy_.get_token()]() -> LatestJob::Delivery {
        try {
            copyEngineTo(host.toStdString(), stop);
        } catch (const std::exception& error) {
            return [this, message = std::string(error.what())] {
                showFailure(RunError{ErrorKind::EngineMissing, message});
            };
        }
        return [this, host] {
            if (host == engine_.host()) {
                engine_.connectTo(host);
            }
        };
    });
}

}  // namespace headcheck::ui
