#include "ui/window/pages/as_read_page.h"

#include <QLineEdit>
#include <QRegularExpression>

#include "ui/content/as_read.h"
#include "ui/content/verdict_content.h"
#include "ui/content/wording.h"

namespace headcheck::ui {
namespace {

constexpr int kSwitchWidth = 210;

}  // namespace

AsReadPage::AsReadPage(Session& session)
    : PageView(session),
      guessCard_(new Card("Guesses")),
      guesses_(makeColumn(nullptr, 10)),
      origins_(new QGridLayout),
      command_(new Canvas("Command as read")),
      launchCard_(new Card("Launches")),
      launches_(makeColumn(nullptr, 8)) {
    guessCard_->setTitle("Guesses", "what the text leaves open");
    launchCard_->setTitle("Launches", "the worst is shown, until you choose one");
    auto* commandCard = new Card("The command");
    commandCard->setTitle("The command", "what the text comes to");
    guessCard_->body()->addLayout(guesses_);
    launchCard_->body()->addLayout(launches_);
    commandCard->body()->addWidget(command_);
    auto* originCard = new Card("Where it came from");
    origins_->setHorizontalSpacing(12);
    origins_->setVerticalSpacing(0);
    origins_->setColumnStretch(1, 1);
    origins_->setColumnStretch(2, 1);
    originCard->body()->addLayout(origins_);
    auto* scrolled = new QWidget;
    QVBoxLayout* column = makeColumn(scrolled, 10);
    for (Card* card : {guessCard_, launchCard_, originCard, commandCard}) {
        column->addWidget(card);
    }
    column->addStretch();
    makeColumn(this, 0)->addWidget(makeScrolling(scrolled));
}

void AsReadPage::showCheck(const Check& check) {
    command_->setDrawing(CodeBlock(flagsOnLines(check.setup)));
    clearLayout(origins_);
    int row = 0;
    for (const Provenance& each : provenancesOf(check)) {
        auto* value = new ElidedLabel(TextLook::Strong);
        auto* origin = new ElidedLabel;
        value->setLine(each.value);
        origin->setLine(each.origin);
        origins_->setRowMinimumHeight(row, 28);
        origins_->addWidget(makeLabel(each.name, TextLook::Muted), row, 0);
        origins_->addWidget(value, row, 1);
        origins_->addWidget(origin, row, 2);
        origins_->addWidget(makeLink(each.place), row++, 3);
    }
    showGuesses(check);
    showLaunches(check);
}

void AsReadPage::showGuesses(const Check& check) {
    const std::vector<Finding> guesses = guessesOf(check);
    guessCard_->setVisible(!guesses.empty());
    clearLayout(guesses_);
    for (const Finding& finding : guesses) {
        auto* text = new Canvas("Guess");
        static const QRegularExpression place("^Line [^:]*: ");  // The link beside it says that.
        Note note = noteOf(finding, check.deployment);
        note.title.remove(place);
        text->setDrawing(std::move(note));
        auto* line = new QWidget;
        QHBoxLayout* row = makeRow(line, 8);
        row->addWidget(text, 1, Qt::AlignTop);
        row->addWidget(makeLink(finding.place), 0, Qt::AlignTop);
        QWidget* control = makeSwitch(*finding.guess);
        control->setFixedWidth(kSwitchWidth);
        row->addWidget(control, 0, Qt::AlignTop);
        guesses_->addWidget(line);
    }
}

void AsReadPage::showLaunches(const Check& check) {
    const std::vector<LaunchOutcome>& launches = session().checker().launches();
    launchCard_->setVisible(launches.size() > 1);
    clearLayout(launches_);
    for (const LaunchOutcome& launch : launches) {
        Note note;
        note.tone = toneOf(launch.outcome);
        note.title = qtText(launch.service);
        note.text = inWindowTerms(launch.headline);
        auto* text = new Canvas("Launch");
        text->setDrawing(note);
        const bool shown = launch.service == check.setup.service;
        QPushButton* show = makeButton(shown ? "Shown" : "Show");
        show->setAccessibleName("Show " + note.title);
        show->setEnabled(!shown);
        connect(show, &QPushButton::clicked, this, [this, name = launch.service] { session().chooseService(name); });
        auto* line = new QWidget;
        QHBoxLayout* row = makeRow(line, 8);
        row->addWidget(text, 1, Qt::AlignTop);
        row->addWidget(show, 0, Qt::AlignTop);
        launches_->addWidget(line);
    }
}

QWidget* AsReadPage::makeLink(const Place& place) {
    if (!place) {
        return new QWidget;
    }
    QPushButton* link = makeButton(QString("Line %1").arg(place.line), ButtonLook::Quiet);
    connect(link, &QPushButton::clicked, this, [this, place] { emit placeAsked(place); });
    return link;
}

QWidget* AsReadPage::makeSwitch(const Guess& guess) {
    const QString name = "Choice for " + qtText(guess.subject);
    if (guess.subject.empty() || (guess.kind == Guess::Kind::Statement && guess.choices.empty())) {
        return makeParagraph("Write it out in the text", TextLook::Muted);
    }
    if (guess.kind == Guess::Kind::Variable) {
        auto* field = new QLineEdit(qtText(guess.taken));
        field->setAccessibleName(name);
        field->setPlaceholderText("Its value");
        connect(field, &QLineEdit::editingFinished, this, [this, field, guess] {
            if (field->isModified()) {
                field->setModified(false);
                settle(guess, field->text().trimmed());
            }
        });
        return field;
    }
    QList<Combo::Entry> entries;
    if (guess.kind == Guess::Kind::Model) {
        entries.push_back({"Judge it as…", ""});
        for (const std::string& id : session().checker().localCatalog()->modelIds()) {
            entries.push_back({qtText(id), qtText(id)});
        }
    } else if (guess.kind == Guess::Kind::Branch) {
        entries.push_back({"Not known", ""});
        for (const std::string& choice : guess.choices) {
            entries.push_back({qtText(choice), qtText(choice)});
        }
    } else {
        entries = {{"May matter", ""}, {"Changes nothing", kHarmless}};
    }
    auto* combo = new Combo(name);
    combo->setEntries(entries, guess.settled && guess.taken != kMayMatter ? qtText(guess.taken) : "");
    connect(combo, &QComboBox::activated, this, [this, combo, guess] { settle(guess, combo->value()); });
    return combo;
}

void AsReadPage::settle(const Guess& guess, const QString& value) {
    Input input = session().input();
    Overrides& overrides = input.overrides;
    auto& settled = !guess.choices.empty()             ? overrides.choices
                    : guess.kind == Guess::Kind::Model ? overrides.models
                                                       : overrides.variables;
    if (value.isEmpty()) {
        settled.erase(guess.subject);
    } else {
        settled[guess.subject] = value.toStdString();
    }
    session().edit(std::move(input), "settling a guess");
}

}  // namespace headcheck::ui
