#pragma once

#include <QString>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace headcheck::ui {

inline QString qtText(std::string_view text) {
    return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size()));
}

QString joined(const std::vector<std::string>& parts, const QString& separator);
QString capitalized(QString text);
/// With thousands marked.
QString wholeNumber(std::int64_t number);
/// "1 layer", "60 layers".
QString counted(std::int64_t count, const QString& noun);
/// "gemma-4-31B-it" for "google/gemma-4-31B-it" and for a folder of that name.
QString shortModelName(std::string_view name);
/// "Sliding layers" for "target.sliding", "Drafter, full" for "drafter.full".
QString kindTitle(std::string_view key);

/// A message that the command shares, with its advice on Headcheck's own flags turned into the window's terms.
QString inWindowTerms(std::string_view message);
/// "25 Dec 14:02:10" for a date in ISO 8601.
QString shortTime(const QString& date);

}  // namespace headcheck::ui
