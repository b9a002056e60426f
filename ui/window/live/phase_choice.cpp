#include "ui/window/live/phase_choice.h"

#include <algorithm>

#include "ui/content/run_content.h"

namespace headcheck::ui {

PhaseChoice::PhaseChoice(Card& card, const QString& name) : Combo(name) {
    setFixedWidth(80);
    setProperty("look", "small");
    card.header()->insertWidget(2, this);
    connect(this, &QComboBox::activated, this, [this] { picked_ = value(); });
}

std::optional<Phase> PhaseChoice::offer(const std::vector<Phase>& phases, const QString& decodeTitle) {
    setVisible(!phases.empty());
    if (phases.empty()) {
        return std::nullopt;
    }
    QList<Entry> entries;
    for (const Phase phase : phases) {
        entries.push_back({phase == Phase::Decode && !decodeTitle.isEmpty() ? decodeTitle : titleOf(phase),
                           QString::number(static_cast<int>(phase))});
    }
    setEntries(entries, std::ranges::count(entries, picked_, &Entry::value) > 0 ? picked_ : entries.back().value);
    return static_cast<Phase>(value().toInt());
}

}  // namespace headcheck::ui
