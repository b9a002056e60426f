#include "ui/content/wording.h"

#include <QDateTime>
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

QString inWindowTerms(std::string_view message) {
    constexpr std::pair<const char*, const char*> kTerms[] = {
        {"Name one with --gpu", "Choose one under GPUs"},
        {"See `headcheck list gpus`, or give a profile with --gpu FILE.json", "Choose one under GPUs"},
        {"Give its config.json as one more file, its folder with --models, or a like model with --model-as",
         "Drop its folder or its config.json here, or name a like model under As read"},
        {"with --python", "in the Python field"},
        {" --timeout allows more.", ""}};
    QString text = qtText(message);
    for (const auto& [flags, words] : kTerms) {
        text.replace(QLatin1String(flags), QLatin1String(words));
    }
    return text;
}

QString shortTime(const QString& date) {
    return QDateTime::fromString(date, Qt::ISODate).toLocalTime().toString("d MMM HH:mm:ss");
}

}  // namespace headcheck::ui
