#pragma once

#include <QObject>
#include <QUndoStack>
#include <vector>

#include "app/setup/saved.h"
#include "ui/content/run_record.h"
#include "ui/window/checker.h"

namespace headcheck::ui {

/// The work in one window. The operator's text is the only state of a set-up: a control edits the text, and reads its
/// value back from the check.
class Session : public QObject {
    Q_OBJECT

public:
    explicit Session(const CatalogOptions& options);
    ~Session() override;

    const Input& input() const { return input_; }
    /// As it was opened, or pasted whole.
    const Input& openedInput() const { return opened_; }
    const Checker& checker() const { return checker_; }
    /// Null while there is no verdict.
    const Check* check() const { return checker_.check().get(); }
    void overrule(std::shared_ptr<const Check> check) { checker_.overrule(std::move(check)); }
    QUndoStack& history() { return history_; }

    /// Edits that follow one another closely under one title are undone as one if they are `continuous`.
    void edit(Input input, const QString& title, bool continuous = false);
    /// Makes the changes in the operator's own text, or says why it cannot.
    void apply(const std::vector<Change>& changes, const QString& title, bool continuous = false);
    /// Texts that hold a launch replace the set-up; others, such as nvidia-smi's table, add to it.
    void take(std::vector<Source> sources, bool alwaysAdd = false);

    /// Starts afresh. Throws InputError, and then changes nothing.
    void open(SavedWork work);
    SavedWork work() const;
    bool modified() const { return extrasModified_ || !history_.isClean(); }
    void markSaved();

    const std::vector<RunRecord>& runs() const { return runs_; }
    /// Null if there is none.
    const RunRecord* lastRun(bool sweep) const;
    /// The last run, if it is of this set-up's model.
    const RunRecord* runForReport() const;
    void addRun(RunRecord run);

    /// Other set-ups, kept for comparison.
    const std::vector<SavedSetup>& kept() const { return kept_; }
    void keep(const QString& name);

signals:
    void inputChanged();
    void opened();
    /// A run was added, or a set-up kept.
    void extrasChanged();
    void modifiedChanged();
    /// A passing remark for the user.
    void said(const QString& text);

private:
    class Edit;

    void setInput(const Input& input);
    void touchExtras();

    Input input_;
    Input opened_;
    std::string name_;
    std::vector<RunRecord> runs_;
    std::vector<SavedSetup> kept_;
    bool extrasModified_ = false;
    QUndoStack history_;
    Checker checker_;
};

}  // namespace headcheck::ui
