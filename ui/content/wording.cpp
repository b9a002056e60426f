#include "ui/content/wording.h"

#include <QStringList>

#include "engine/support/text.h"

namespace headcheck::ui {

QString joined(const std::vector<std::string>& parts, const QString& separator) {
    QStringList list;
    for (const std::string& part : parts) {
        list << qtText(part);
    }
    return list.join(separator);
}

QString capitalized(QString text) {
    return text.replace(0, 1, text.left(1).toUpper());
}

QString wholeNumber(std::int64_t number) {
    return qtText(withThousands(number));
}

QString counted(std::int64_t count, const QString& noun) {
    return wholeNumber(count) + " " + noun + (count == 1 ? "" : "s");
}

QString shortModelName(std::string_view name) {
    return qtText(name).section('/', -1, -1, QString::SectionSkipEmpty);
}

QString kindTitle(std::string_view key) {
    const QString type = qtText(key).section('.', 1).replace("mla", "MLA");
    return key.starts_with("drafter") ? "Drafter, " + type : capitalized(type) + " layers";
}

}  // namespace headcheck::ui
