#include "ui/window/session.h"

#include <QElapsedTimer>
#include <algorithm>

#include "app/setup/edit.h"
#include "app/setup/read.h"
#include "engine/support/error.h"
#include "ui/content/wording.h"

namespace headcheck::ui {

class Session::Edit : public QUndoCommand {
public:
    Edit(Session& session, Input after, const QString& title, bool continuous)
        : QUndoCommand(title),
          session_(session),
          before_(session.input_),
          after_(std::move(after)),
          continuous_(continuous) {
        age_.start();
    }

    int id() const override { return continuous_ ? 1 : -1; }
    void undo() override { session_.setInput(before_); }
    void redo() override { session_.setInput(after_); }

    bool mergeWith(const QUndoCommand* next) override {
        constexpr int kPauseMs = 1200;
        if (next->text() != text() || age_.restart() > kPauseMs) {
            return false;
        }
        after_ = static_cast<const Edit*>(next)->after_;
        return true;
    }

private:
    Session& session_;
    Input before_;
    Input after_;
    bool continuous_;
    QElapsedTimer age_;
};

Session::Session(const CatalogOptions& options) : checker_(options) {
    // Each step holds the text twice, and a pasted log can be large.
    history_.setUndoLimit(200);
    connect(&history_, &QUndoStack::cleanChanged, this, &Session::modifiedChanged);
}

Session::~Session() {
    // The stack signals as it empties.
    history_.disconnect();
}

void Session::edit(Input input, const QString& title, bool continuous) {
    if (input != input_) {
        history_.push(new Edit(*this, std::move(input), title, continuous));
    }
}

void Session::apply(const std::vector<Change>& changes, const QString& title, bool continuous) {
    try {
        edit(editedInput(applyChanges(readSetup(input_, checker_.localCatalog()->flagSource()), changes)), title,
             continuous);
    } catch (const InputError& error) {
        emit said(QString("Not changed: ") + error.what());
        checker_.start(input_);  // Puts the control back.
    }
}

void Session::take(std::vector<Source> sources, bool alwaysAdd) {
    const FlagSource flags = checker_.localCatalog()->flagSource();
    const auto read = [&flags](const Input& input) -> std::optional<Setup> {
        try {
            return readSetup(input, flags);
        } catch (const InputError&) {
            return std::nullopt;
        }
    };
    Input alone{std::move(sources)};
    Input sum = input_;
    std::erase_if(sum.sources, [](const Source& source) { return source.bytes.empty(); });
    const bool blank = sum.sources.empty();
    sum.sources.insert(sum.sources.end(), alone.sources.begin(), alone.sources.end());
    if (!blank && (alwaysAdd || !read(alone))) {
        edit(std::move(sum), "adding a text");
        emit said("Added to the set-up.");
        return;
    }
    opened_ = alone;
    edit(std::move(alone), "pasting");
}

void Session::open(SavedWork work) {
    if (work.setups.empty()) {
        throw InputError("The file holds no set-up.");
    }
    std::vector<RunRecord> runs;
    for (const Json& run : work.setups.front().runs) {
        runs.push_back(runFromJson(run));
    }
    runs_ = std::move(runs);
    name_ = work.setups.front().name;
    opened_ = work.setups.front().input;
    kept_.assign(work.setups.begin() + 1, work.setups.end());
    history_.clear();
    setInput(opened_);
    markSaved();
    emit opened();
    emit extrasChanged();
}

SavedWork Session::work() const {
    SavedWork work{{{name_, input_}}};
    for (const RunRecord& run : runs_) {
        work.setups.front().runs.push_back(runToJson(run));
    }
    work.setups.insert(work.setups.end(), kept_.begin(), kept_.end());
    return work;
}

void Session::markSaved() {
    extrasModified_ = false;
    history_.setClean();
    emit modifiedChanged();
}

const RunRecord* Session::lastRun(bool sweep) const {
    const auto found = std::find_if(runs_.rbegin(), runs_.rend(),
                                    [sweep](const RunRecord& run) { return run.sweepAxis.has_value() == sweep; });
    return found != runs_.rend() ? &*found : nullptr;
}

const RunRecord* Session::runForReport() const {
    return check() != nullptr ? lastRunOf(runs_, check()->deployment.modelName) : nullptr;
}

void Session::addRun(RunRecord run) {
    runs_.push_back(std::move(run));
    touchExtras();
}

void Session::keep(const QString& name) {
    kept_.push_back({name.toStdString(), input_});
    touchExtras();
}

void Session::setInput(const Input& input) {
    input_ = input;
    checker_.start(input_);
    emit inputChanged();
}

void Session::touchExtras() {
    extrasModified_ = true;
    emit extrasChanged();
    emit modifiedChanged();
}

}  // namespace headcheck::ui
