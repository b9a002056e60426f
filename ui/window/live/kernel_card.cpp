#include "ui/window/live/kernel_card.h"

#include <QSettings>
#include <mutex>

#include "ui/content/run_content.h"
#include "ui/content/wording.h"
#include "ui/window/settings.h"

namespace headcheck::ui {
namespace {

constexpr const char* kKernelTitle = "vLLM's own kernels";

}  // namespace

struct KernelCard::Rows {
    std::mutex mutex;
    std::vector<KernelTime> times;
};

KernelCard::KernelCard(Session& session, const EngineLink& engine)
    : Card(kKernelTitle),
      session_(session),
      engine_(engine),
      button_(makeButton("Time them")),
      remark_(
          makeParagraph("A set-up that starts can still be slow. Where vLLM is installed on the machine above, this "
                        "times its attention kernels at this model's layer shapes.",
                        TextLook::Muted)),
      grid_(new GridView(kKernelTitle)) {
    button_->setAccessibleName("Time vLLM's own kernels");
    header()->addWidget(button_);
    body()->setSpacing(2);
    body()->addWidget(remark_);
    body()->addWidget(grid_);
    grid_->hide();
    watch_.setInterval(250);
    connect(button_, &QPushButton::clicked, this, &KernelCard::toggle);
    connect(&watch_, &QTimer::timeout, this, [this] {
        const std::scoped_lock lock(rows_->mutex);
        showRows(rows_->times);
    });
}

KernelCard::~KernelCard() {
    stop_.request_stop();
}

void KernelCard::toggle() {
    if (job_.busy()) {
        stop_.request_stop();
        return;
    }
    if (session_.check() == nullptr) {
        return;
    }
    stop_ = {};
    rows_ = std::make_shared<Rows>();
    const ProbeOptions options{.host = engine_.host().toStdString(),
                               .python = QSettings().value(settings::kPython).toString().toStdString(),
                               .stop = stop_.get_token()};
    button_->setText("Stop timing");
    remark_->setText("Timing. vLLM compiles some kernels first, which can take minutes.");
    watch_.start();
    job_.start([this, options, rows = rows_, deployment = session_.check()->deployment] {
        KernelTimes times;
        try {
            times = timeInstalledKernels(deployment, {}, options, [&rows](const KernelTime& row) {
                const std::scoped_lock lock(rows->mutex);
                rows->times.push_back(row);
            });
        } catch (const std::exception& error) {
            times = {.problem = error.what(), .rows = rows->times};
        }
        return [this, times] { finish(times); };
    });
}

void KernelCard::showRows(const std::vector<KernelTime>& rows) {
    std::vector<TimedCell> cells;
    for (const KernelTime& row : rows) {
        BackendResult result{.backend = row.backend, .us = row.us, .nmse = row.nmse};
        if (!row.failure.empty()) {
            result.refusals = {row.failure};
        }
        cells.push_back({rowHeading(kindTitle(row.layer), qtText(row.step).replace('_', " at ")), result});
    }
    grid_->setGrid(timingGridOf(cells));
    grid_->setVisible(!rows.empty());
}

void KernelCard::finish(const KernelTimes& times) {
    watch_.stop();
    button_->setText("Time them");
    showRows(times.rows);
    setTitle(kKernelTitle,
             times.device.empty() ? "" : "the installed vLLM · " + qtText(times.device) + " · random tensors");
    remark_->setText(times.problem.empty() ? "One layer each, checked against fp32."
                                           : qtText(times.problem).replace("with --python", "under Confirm"));
}

}  // namespace headcheck::ui
